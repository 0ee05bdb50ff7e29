#ifndef INFINIOP_OPS_PAGED_ATTENTION_H
#define INFINIOP_OPS_PAGED_ATTENTION_H

#include "../operator_descriptor.h"

/**
 * Attention of one new token for each sequence, over a paged cache. With L = seq_lens[s] and g = h / (Hq / Hkv):
 *
 *     score[j]  = scale * q[s, h] . k_cache[block_tables[s, j / BS], g, j % BS] + alibi_slopes[h] * (j - (L - 1))
 *     out[s, h] = the sum over j < L of softmax(score)[j] * v_cache[block_tables[s, j / BS], g, j % BS]
 *
 * q is [N, Hq, D], out is [N, Hq, Dv], k_cache is [NB, Hkv, BS, D] and v_cache is [NB, Hkv, BS, Dv], with D and Dv up
 * to 576. They have one dtype (F16, BF16 or F32) and any strides, except that the last stride of out and of the caches
 * is 1. block_tables is [N, W] and seq_lens is [N], of any integer dtypes. alibi_slopes is [Hq] of F32, or NULL.
 *
 * Table entries and cache rows beyond L may hold anything. For L <= 0 the result is 0. An L above W * BS, or a block
 * outside [0, NB), is an error.
 */
typedef struct InfiniopDescriptor *infiniopPagedAttentionDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreatePagedAttentionDescriptor(
    infiniopHandle_t handle, infiniopPagedAttentionDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t q, infiniopTensorDescriptor_t k_cache, infiniopTensorDescriptor_t v_cache,
    infiniopTensorDescriptor_t block_tables, infiniopTensorDescriptor_t seq_lens,
    infiniopTensorDescriptor_t alibi_slopes, float scale);

__INFINI_C __export infiniStatus_t infiniopGetPagedAttentionWorkspaceSize(infiniopPagedAttentionDescriptor_t desc,
                                                                          size_t *size);

__INFINI_C __export infiniStatus_t infiniopPagedAttention(infiniopPagedAttentionDescriptor_t desc, void *workspace,
                                                          size_t workspace_size, void *out, const void *q,
                                                          const void *k_cache, const void *v_cache,
                                                          const void *block_tables, const void *seq_lens,
                                                          const void *alibi_slopes, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyPagedAttentionDescriptor(infiniopPagedAttentionDescriptor_t desc);

#endif
