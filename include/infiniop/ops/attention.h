#ifndef INFINIOP_OPS_ATTENTION_H
#define INFINIOP_OPS_ATTENTION_H

#include "../operator_descriptor.h"

/**
 * Causal grouped-query attention for one sequence. k and v are first appended to the caches, which hold `pos` tokens so
 * far; then row i of q attends to the tokens 0 to pos + i, with the scale 1 / sqrt(D).
 *
 * q is [Hq, S, D], k and v are [Hkv, S, D], and out is [S, Hq, D]. k_cache and v_cache are [Hkv, C, D], each with C >=
 * pos + S; their later rows are never read. Hq is a multiple of Hkv, and D is at most 576. The values may have a head
 * size of their own, also up to 576. All have one dtype (F16, BF16 or F32) and any strides.
 */
typedef struct InfiniopDescriptor *infiniopAttentionDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateAttentionDescriptor(
    infiniopHandle_t handle, infiniopAttentionDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t q, infiniopTensorDescriptor_t k, infiniopTensorDescriptor_t v,
    infiniopTensorDescriptor_t k_cache, infiniopTensorDescriptor_t v_cache, size_t pos);

__INFINI_C __export infiniStatus_t infiniopGetAttentionWorkspaceSize(infiniopAttentionDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopAttention(infiniopAttentionDescriptor_t desc, void *workspace,
                                                     size_t workspace_size, void *out, const void *q, const void *k,
                                                     const void *v, void *k_cache, void *v_cache, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyAttentionDescriptor(infiniopAttentionDescriptor_t desc);

#endif
