#include "infiniop/core/operator.h"
#include "infiniop/attention/attention.h"

#include <infiniop/ops/paged_attention_prefill.h>

using namespace infini;

namespace {

struct PagedAttentionPrefill {
    static constexpr Signature kSignature{
        "paged_attention_prefill", output("out"),           input("q"),
        input("k_cache"),          input("v_cache"),        input("block_tables"),
        input("seq_lens"),         input("cum_seq_lens_q"), input("alibi_slopes").orAbsent()};
    using Args = attention::Args;

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &q, const Tensor &k_cache,
                           const Tensor &v_cache, const Tensor &block_tables, const Tensor &seq_lens,
                           const Tensor &cum_seq_lens_q, const Tensor *alibi_slopes, float scale) {
        return attention::planPaged(device, out, q, k_cache, v_cache, block_tables, seq_lens, &cum_seq_lens_q,
                                    alibi_slopes, scale);
    }

    static Args bind(void *out, const void *q, const void *k, const void *v, const void *tables, const void *lengths,
                     const void *queryStarts, const void *slopes) {
        return {out, q, k, v, lengths, tables, queryStarts, slopes};
    }
};

} // namespace

infiniStatus_t infiniopCreatePagedAttentionPrefillDescriptor(
    infiniopHandle_t handle, infiniopPagedAttentionPrefillDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t q, infiniopTensorDescriptor_t k_cache, infiniopTensorDescriptor_t v_cache,
    infiniopTensorDescriptor_t block_tables, infiniopTensorDescriptor_t seq_lens,
    infiniopTensorDescriptor_t cum_seq_lens_q, infiniopTensorDescriptor_t alibi_slopes, float scale) {
    return create<PagedAttentionPrefill>(handle, desc_ptr, out, q, k_cache, v_cache, block_tables, seq_lens,
                                         cum_seq_lens_q, alibi_slopes, scale);
}

infiniStatus_t infiniopGetPagedAttentionPrefillWorkspaceSize(infiniopPagedAttentionPrefillDescriptor_t desc,
                                                             size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopPagedAttentionPrefill(infiniopPagedAttentionPrefillDescriptor_t desc, void *workspace,
                                             size_t workspace_size, void *out, const void *q, const void *k_cache,
                                             const void *v_cache, const void *block_tables, const void *seq_lens,
                                             const void *cum_seq_lens_q, const void *alibi_slopes, void *stream) {
    return execute<PagedAttentionPrefill>(desc, {workspace, workspace_size}, stream, out, q, k_cache, v_cache,
                                          block_tables, seq_lens, cum_seq_lens_q, alibi_slopes);
}

infiniStatus_t infiniopDestroyPagedAttentionPrefillDescriptor(infiniopPagedAttentionPrefillDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(PagedAttentionPrefill, PagedAttentionPrefill::kSignature, .create = "scale");
