#include "infiniop/core/operator.h"
#include "infiniop/composite/moe/experts/experts.h"

#include <infiniop/ops/fused_moe.h>

using namespace infini;

namespace {

struct FusedMoe {
    static constexpr Signature kSignature{"fused_moe",
                                          output("out"),
                                          input("input"),
                                          input("token_selected_experts"),
                                          input("token_final_scales"),
                                          input("w1"),
                                          input("w2"),
                                          input("b1").orAbsent(),
                                          input("b2").orAbsent()};
    using Args = experts::Args;

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &input,
                           const Tensor &token_selected_experts, const Tensor &token_final_scales, const Tensor &w1,
                           const Tensor &w2, const Tensor *b1, const Tensor *b2, int activation) {
        const packed::Activation kind = experts::activationOf(activation);
        experts::requireWeights(NAMED(input), NAMED(w1), NAMED(w2), kind);
        requireTensor(NAMED(b1), input.dtype, {w1.shape[0], w1.shape[1]}, NAMED(w1));
        requireTensor(NAMED(b2), input.dtype, {w2.shape[0], w2.shape[1]}, NAMED(w2));
        return experts::plan(device, {NAMED(out),
                                      NAMED(input),
                                      NAMED(token_selected_experts),
                                      NAMED(token_final_scales),
                                      static_cast<size_t>(w2.shape[0]),
                                      w2.shape[2],
                                      kind,
                                      {.weights = NAMED(w1), .bias = NAMED(b1)},
                                      {.weights = NAMED(w2), .bias = NAMED(b2)}});
    }

    static Args bind(void *out, const void *input, const void *ids, const void *scales, const void *w1, const void *w2,
                     const void *b1, const void *b2) {
        return {out, input, ids, scales, {{w1}, b1}, {{w2}, b2}};
    }
};

} // namespace

infiniStatus_t infiniopCreateFusedMoeDescriptor(infiniopHandle_t handle, infiniopFusedMoeDescriptor_t *desc_ptr,
                                                infiniopTensorDescriptor_t out, infiniopTensorDescriptor_t input,
                                                infiniopTensorDescriptor_t token_selected_experts,
                                                infiniopTensorDescriptor_t token_final_scales,
                                                infiniopTensorDescriptor_t w1, infiniopTensorDescriptor_t w2,
                                                infiniopTensorDescriptor_t b1, infiniopTensorDescriptor_t b2,
                                                infiniopFusedMoeActivation_t activation) {
    return create<FusedMoe>(handle, desc_ptr, out, input, token_selected_experts, token_final_scales, w1, w2, b1, b2,
                            static_cast<int>(activation));
}

infiniStatus_t infiniopGetFusedMoeWorkspaceSize(infiniopFusedMoeDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopFusedMoe(infiniopFusedMoeDescriptor_t desc, void *workspace, size_t workspace_size, void *out,
                                const void *input, const void *token_selected_experts, const void *token_final_scales,
                                const void *w1, const void *w2, const void *b1, const void *b2, void *stream) {
    return execute<FusedMoe>(desc, {workspace, workspace_size}, stream, out, input, token_selected_experts,
                             token_final_scales, w1, w2, b1, b2);
}

infiniStatus_t infiniopDestroyFusedMoeDescriptor(infiniopFusedMoeDescriptor_t desc) { return destroy(desc); }

OPERATOR(FusedMoe, FusedMoe::kSignature, .create = "activation");
