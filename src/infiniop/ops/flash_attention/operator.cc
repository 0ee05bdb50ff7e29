#include "infiniop/core/operator.h"
#include "infiniop/attention/attention.h"

#include <infiniop/ops/flash_attention.h>

using namespace infini;

namespace {

struct FlashAttention {
    static constexpr Signature kSignature{"flash_attention", output("out"), input("q"),
                                          input("k"),        input("v"),    input("total_kv_len")};
    using Args = attention::Args;

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &q, const Tensor &k, const Tensor &v,
                           const Tensor &total_kv_len, float scale, char is_causal) {
        for (const Named operand : {NAMED(q), NAMED(k), NAMED(v)}) requireRank(operand, 4, 4);
        attention::requireHeads(NAMED(q), NAMED(k), NAMED(v), 1);
        requireShape(NAMED(k), k.narrowed(0, q.shape[0]).shape, NAMED(q));
        requireSameDtype(NAMED(q), {NAMED(out)});
        requireShape(NAMED(out), q.narrowed(3, v.shape[3]).shape, NAMED(q));
        requireDtype(NAMED(total_kv_len), kIntegers);
        requireShape(NAMED(total_kv_len), Dims{q.shape[0]}, NAMED(q));
        return attention::plan(device, {.out = out,
                                        .q = q,
                                        .k = k,
                                        .v = v,
                                        .lengths = NAMED(total_kv_len),
                                        .scale = scale,
                                        .causal = is_causal != 0});
    }
};

} // namespace

infiniStatus_t infiniopCreateFlashAttentionDescriptor(infiniopHandle_t handle,
                                                      infiniopFlashAttentionDescriptor_t *desc_ptr,
                                                      infiniopTensorDescriptor_t out, infiniopTensorDescriptor_t q,
                                                      infiniopTensorDescriptor_t k, infiniopTensorDescriptor_t v,
                                                      infiniopTensorDescriptor_t total_kv_len, float scale,
                                                      char is_causal) {
    return create<FlashAttention>(handle, desc_ptr, out, q, k, v, total_kv_len, scale, is_causal);
}

infiniStatus_t infiniopGetFlashAttentionWorkspaceSize(infiniopFlashAttentionDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopFlashAttention(infiniopFlashAttentionDescriptor_t desc, void *workspace, size_t workspace_size,
                                      void *out, const void *q, const void *k, const void *v, const void *total_kv_len,
                                      void *stream) {
    return execute<FlashAttention>(desc, {workspace, workspace_size}, stream, out, q, k, v, total_kv_len);
}

infiniStatus_t infiniopDestroyFlashAttentionDescriptor(infiniopFlashAttentionDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(FlashAttention, FlashAttention::kSignature, .create = "scale is_causal");
