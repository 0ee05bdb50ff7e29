#include "infiniop/core/operator.h"
#include "infiniop/composite/moe/routing/routing.h"

#include <infiniop/ops/moe_topk_softmax.h>

#include <cmath>

using namespace infini;

namespace {

struct MoeTopkSoftmax {
    static constexpr Signature kSignature{"moe_topk_softmax", output("topk_weights"), output("topk_indices"),
                                          input("gating_output"), input("correction_bias").orNull()};
    using Args = routing::RouterArgs;

    static Plan<Args> plan(const Device &device, const Tensor &topk_weights, const Tensor &topk_indices,
                           const Tensor &gating_output, const Tensor *correction_bias, bool renormalize,
                           float moe_softcapping) {
        REQUIRE(!std::isnan(moe_softcapping), kBadParam, "moe_softcapping is NaN");
        const float cap = std::isinf(moe_softcapping) ? 0 : moe_softcapping;
        return routing::planRouter(device, topk_weights, topk_indices, NAMED(gating_output), NAMED(correction_bias),
                                   {.scoring = routing::Scoring::kSoftmax, .cap = cap}, renormalize);
    }
};

} // namespace

infiniStatus_t infiniopCreateMoeTopkSoftmaxDescriptor(
    infiniopHandle_t handle, infiniopMoeTopkSoftmaxDescriptor_t *desc_ptr, infiniopTensorDescriptor_t topk_weights,
    infiniopTensorDescriptor_t topk_indices, infiniopTensorDescriptor_t gating_output,
    infiniopTensorDescriptor_t correction_bias, bool renormalize, float moe_softcapping) {
    return create<MoeTopkSoftmax>(handle, desc_ptr, topk_weights, topk_indices, gating_output, correction_bias,
                                  renormalize, moe_softcapping);
}

infiniStatus_t infiniopGetMoeTopkSoftmaxWorkspaceSize(infiniopMoeTopkSoftmaxDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopMoeTopkSoftmax(infiniopMoeTopkSoftmaxDescriptor_t desc, void *workspace, size_t workspace_size,
                                      void *topk_weights, void *topk_indices, const void *gating_output,
                                      const void *correction_bias, void *stream) {
    return execute<MoeTopkSoftmax>(desc, {workspace, workspace_size}, stream, topk_weights, topk_indices, gating_output,
                                   correction_bias);
}

infiniStatus_t infiniopDestroyMoeTopkSoftmaxDescriptor(infiniopMoeTopkSoftmaxDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(MoeTopkSoftmax, MoeTopkSoftmax::kSignature, .create = "renormalize moe_softcapping");
