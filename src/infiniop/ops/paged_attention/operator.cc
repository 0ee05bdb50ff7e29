#include "infiniop/core/operator.h"
#include "infiniop/attention/attention.h"

#include <infiniop/ops/paged_attention.h>

using namespace infini;

namespace {

struct PagedAttention {
    static constexpr Signature kSignature{
        "paged_attention", output("out"),         input("q"),        input("k_cache"),
        input("v_cache"),  input("block_tables"), input("seq_lens"), input("alibi_slopes").orAbsent()};
    using Args = attention::Args;

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &q, const Tensor &k_cache,
                           const Tensor &v_cache, const Tensor &block_tables, const Tensor &seq_lens,
                           const Tensor *alibi_slopes, float scale) {
        return attention::planPaged(device, out, q, k_cache, v_cache, block_tables, seq_lens, nullptr, alibi_slopes,
                                    scale);
    }

    static Args bind(void *out, const void *q, const void *k, const void *v, const void *tables, const void *lengths,
                     const void *slopes) {
        return {out, q, k, v, lengths, tables, nullptr, slopes};
    }
};

} // namespace

infiniStatus_t
infiniopCreatePagedAttentionDescriptor(infiniopHandle_t handle, infiniopPagedAttentionDescriptor_t *desc_ptr,
                                       infiniopTensorDescriptor_t out, infiniopTensorDescriptor_t q,
                                       infiniopTensorDescriptor_t k_cache, infiniopTensorDescriptor_t v_cache,
                                       infiniopTensorDescriptor_t block_tables, infiniopTensorDescriptor_t seq_lens,
                                       infiniopTensorDescriptor_t alibi_slopes, float scale) {
    return create<PagedAttention>(handle, desc_ptr, out, q, k_cache, v_cache, block_tables, seq_lens, alibi_slopes,
                                  scale);
}

infiniStatus_t infiniopGetPagedAttentionWorkspaceSize(infiniopPagedAttentionDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopPagedAttention(infiniopPagedAttentionDescriptor_t desc, void *workspace, size_t workspace_size,
                                      void *out, const void *q, const void *k_cache, const void *v_cache,
                                      const void *block_tables, const void *seq_lens, const void *alibi_slopes,
                                      void *stream) {
    return execute<PagedAttention>(desc, {workspace, workspace_size}, stream, out, q, k_cache, v_cache, block_tables,
                                   seq_lens, alibi_slopes);
}

infiniStatus_t infiniopDestroyPagedAttentionDescriptor(infiniopPagedAttentionDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(PagedAttention, PagedAttention::kSignature, .create = "scale");
