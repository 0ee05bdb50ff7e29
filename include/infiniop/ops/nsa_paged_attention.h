#ifndef INFINIOP_OPS_NSA_PAGED_ATTENTION_H
#define INFINIOP_OPS_NSA_PAGED_ATTENTION_H

#include "../operator_descriptor.h"

/**
 * Decoding with three attentions of each head, which gates[s, 0], gates[s, 1] and gates[s, 2] weigh. The first is over
 * the means of the sequence's blocks. The second is over the tokens of the select_blocks blocks, or at most 32, whose
 * means score highest for that head; of equal ones the earlier. The third is over the last window_size tokens. Each is
 * rounded to the dtype, and gives zeros if it has no key.
 *
 * q and out are [Q, H, 128], where Hkv divides H. gates is [Q, 3, H], F32 or of the dtype of q. These have any strides,
 * and the rest are as in NsaCompressPagedCache.
 */
typedef struct InfiniopDescriptor *infiniopNsaPagedAttentionDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateNsaPagedAttentionDescriptor(
    infiniopHandle_t handle, infiniopNsaPagedAttentionDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t q, infiniopTensorDescriptor_t k_cmp, infiniopTensorDescriptor_t v_cmp,
    infiniopTensorDescriptor_t k_cache, infiniopTensorDescriptor_t v_cache, infiniopTensorDescriptor_t block_tables,
    infiniopTensorDescriptor_t seq_lens, infiniopTensorDescriptor_t gates, float scale, int nsa_block_size,
    int window_size, int select_blocks);

__INFINI_C __export infiniStatus_t infiniopGetNsaPagedAttentionWorkspaceSize(infiniopNsaPagedAttentionDescriptor_t desc,
                                                                             size_t *size);

__INFINI_C __export infiniStatus_t infiniopNsaPagedAttention(infiniopNsaPagedAttentionDescriptor_t desc,
                                                             void *workspace, size_t workspace_size, void *out,
                                                             const void *q, const void *k_cmp, const void *v_cmp,
                                                             const void *k_cache, const void *v_cache,
                                                             const void *block_tables, const void *seq_lens,
                                                             const void *gates, void *stream);

__INFINI_C __export infiniStatus_t
infiniopDestroyNsaPagedAttentionDescriptor(infiniopNsaPagedAttentionDescriptor_t desc);

#endif
