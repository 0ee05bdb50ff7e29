#ifndef INFINIOP_OPS_PAGED_ATTENTION_PREFILL_H
#define INFINIOP_OPS_PAGED_ATTENTION_PREFILL_H

#include "../operator_descriptor.h"

/**
 * Causal attention of several new tokens for each sequence, over a paged cache that already holds their keys and
 * values. The caches, block_tables, alibi_slopes and scale are those of PagedAttention.
 *
 * q is [T, Hq, D] and out is [T, Hq, Dv]. Sequence s owns the Q rows from cum_seq_lens_q[s] to before cum_seq_lens_q[s
 * + 1], and seq_lens[s] = L counts its history and those rows. Its row i is at position p = L - Q + i, sees the tokens
 * 0 to p, and has the ALiBi term alibi_slopes[h] * (j - p).
 *
 * cum_seq_lens_q is [N + 1], of any integer dtype. It is an error if its values fall or leave [0, T]. Rows that no
 * sequence owns are left unwritten; ZeroPadding clears them.
 */
typedef struct InfiniopDescriptor *infiniopPagedAttentionPrefillDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreatePagedAttentionPrefillDescriptor(
    infiniopHandle_t handle, infiniopPagedAttentionPrefillDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t q, infiniopTensorDescriptor_t k_cache, infiniopTensorDescriptor_t v_cache,
    infiniopTensorDescriptor_t block_tables, infiniopTensorDescriptor_t seq_lens,
    infiniopTensorDescriptor_t cum_seq_lens_q, infiniopTensorDescriptor_t alibi_slopes, float scale);

__INFINI_C __export infiniStatus_t
infiniopGetPagedAttentionPrefillWorkspaceSize(infiniopPagedAttentionPrefillDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopPagedAttentionPrefill(infiniopPagedAttentionPrefillDescriptor_t desc,
                                                                 void *workspace, size_t workspace_size, void *out,
                                                                 const void *q, const void *k_cache,
                                                                 const void *v_cache, const void *block_tables,
                                                                 const void *seq_lens, const void *cum_seq_lens_q,
                                                                 const void *alibi_slopes, void *stream);

__INFINI_C __export infiniStatus_t
infiniopDestroyPagedAttentionPrefillDescriptor(infiniopPagedAttentionPrefillDescriptor_t desc);

#endif
