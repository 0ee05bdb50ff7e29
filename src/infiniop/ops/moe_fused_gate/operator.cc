#include "infiniop/core/operator.h"
#include "infiniop/composite/moe/routing/routing.h"

#include <infiniop/ops/moe_fused_gate.h>

using namespace infini;

namespace {

struct MoeFusedGate {
    static constexpr Signature kSignature{"moe_fused_gate", output("topk_weights"), output("topk_indices"),
                                          input("input"), input("bias")};
    using Args = routing::RouterArgs;

    static Plan<Args> plan(const Device &device, const Tensor &topk_weights, const Tensor &topk_indices,
                           const Tensor &input, const Tensor &bias, size_t groups, size_t keptGroups, size_t shared,
                           float factor, bool appliesFactor) {
        requireRank(NAMED(input), 2, 2);
        REQUIRE(
            groups > 0 && groups <= routing::kMostExperts && input.shape[1] % groups == 0 && keptGroups > 0 &&
                shared <= routing::kMostExperts,
            kBadShape,
            "input is {}, with {} of {} groups kept and {} shared experts; need equal groups, of which one or more are kept",
            input.shape, keptGroups, groups, shared);
        const routing::Choice choice{.scoring = routing::Scoring::kSigmoid,
                                     .groups = static_cast<int>(groups),
                                     .keptGroups = static_cast<int>(std::min(keptGroups, groups)),
                                     .shared = static_cast<int>(shared),
                                     .sharedWeight = appliesFactor ? 1 : 1 / factor};
        return routing::planRouter(device, topk_weights, topk_indices, NAMED(input), NAMED(bias), choice, true,
                                   appliesFactor ? factor : 1);
    }
};

} // namespace

infiniStatus_t infiniopCreateMoeFusedGateDescriptor(infiniopHandle_t handle, infiniopMoeFusedGateDescriptor_t *desc_ptr,
                                                    infiniopTensorDescriptor_t topk_weights,
                                                    infiniopTensorDescriptor_t topk_indices,
                                                    infiniopTensorDescriptor_t input, infiniopTensorDescriptor_t bias,
                                                    size_t num_expert_group, size_t topk_group,
                                                    size_t num_fused_shared_experts, float routed_scaling_factor,
                                                    bool apply_routed_scaling_factor_on_output) {
    return create<MoeFusedGate>(handle, desc_ptr, topk_weights, topk_indices, input, bias, num_expert_group, topk_group,
                                num_fused_shared_experts, routed_scaling_factor, apply_routed_scaling_factor_on_output);
}

infiniStatus_t infiniopGetMoeFusedGateWorkspaceSize(infiniopMoeFusedGateDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopMoeFusedGate(infiniopMoeFusedGateDescriptor_t desc, void *workspace, size_t workspace_size,
                                    void *topk_weights, void *topk_indices, const void *input, const void *bias,
                                    void *stream) {
    return execute<MoeFusedGate>(desc, {workspace, workspace_size}, stream, topk_weights, topk_indices, input, bias);
}

infiniStatus_t infiniopDestroyMoeFusedGateDescriptor(infiniopMoeFusedGateDescriptor_t desc) { return destroy(desc); }

OPERATOR(
    MoeFusedGate, MoeFusedGate::kSignature,
    .create =
        "num_expert_group topk_group num_fused_shared_experts routed_scaling_factor apply_routed_scaling_factor_on_output");
