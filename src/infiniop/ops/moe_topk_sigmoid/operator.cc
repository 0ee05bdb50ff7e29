#include "infiniop/core/operator.h"
#include "infiniop/composite/moe/routing/routing.h"

#include <infiniop/ops/moe_topk_sigmoid.h>

using namespace infini;

namespace {

struct MoeTopkSigmoid {
    static constexpr Signature kSignature{"moe_topk_sigmoid", output("topk_weights"), output("topk_indices"),
                                          input("gating_output"), input("correction_bias").orNull()};
    using Args = routing::RouterArgs;

    static Plan<Args> plan(const Device &device, const Tensor &topk_weights, const Tensor &topk_indices,
                           const Tensor &gating_output, const Tensor *correction_bias, bool renormalize) {
        return routing::planRouter(device, topk_weights, topk_indices, NAMED(gating_output), NAMED(correction_bias),
                                   {.scoring = routing::Scoring::kSigmoid}, renormalize);
    }
};

} // namespace

infiniStatus_t infiniopCreateMoeTopkSigmoidDescriptor(infiniopHandle_t handle,
                                                      infiniopMoeTopkSigmoidDescriptor_t *desc_ptr,
                                                      infiniopTensorDescriptor_t topk_weights,
                                                      infiniopTensorDescriptor_t topk_indices,
                                                      infiniopTensorDescriptor_t gating_output,
                                                      infiniopTensorDescriptor_t correction_bias, bool renormalize) {
    return create<MoeTopkSigmoid>(handle, desc_ptr, topk_weights, topk_indices, gating_output, correction_bias,
                                  renormalize);
}

infiniStatus_t infiniopGetMoeTopkSigmoidWorkspaceSize(infiniopMoeTopkSigmoidDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopMoeTopkSigmoid(infiniopMoeTopkSigmoidDescriptor_t desc, void *workspace, size_t workspace_size,
                                      void *topk_weights, void *topk_indices, const void *gating_output,
                                      const void *correction_bias, void *stream) {
    return execute<MoeTopkSigmoid>(desc, {workspace, workspace_size}, stream, topk_weights, topk_indices, gating_output,
                                   correction_bias);
}

infiniStatus_t infiniopDestroyMoeTopkSigmoidDescriptor(infiniopMoeTopkSigmoidDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(MoeTopkSigmoid, MoeTopkSigmoid::kSignature, .create = "renormalize");
