#ifndef INFINIOP_OPS_FLASH_ATTENTION_H
#define INFINIOP_OPS_FLASH_ATTENTION_H

#include "../operator_descriptor.h"

/**
 * out[b, h] = softmax(scale * q[b, h] @ k[b, g, :L]^T) @ v[b, g, :L], with L = total_kv_len[b] and g = h / (Hq / Hkv).
 *
 * q is [B, Hq, S, D], k is [B, Hkv, C, D], v is [B, Hkv, C, Dv] and out is [B, Hq, S, Dv], with D and Dv up to 576.
 * They have one dtype (F16, BF16 or F32) and any strides. total_kv_len is [B], of any integer dtype, and counts the S
 * new tokens too. Rows of k and v from L on may hold anything.
 *
 * If is_causal is not 0, row i sees the keys 0 to i + L - S, so the last row sees all. A row that sees no key is 0. An
 * L above C is an error.
 */
typedef struct InfiniopDescriptor *infiniopFlashAttentionDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateFlashAttentionDescriptor(
    infiniopHandle_t handle, infiniopFlashAttentionDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t q, infiniopTensorDescriptor_t k, infiniopTensorDescriptor_t v,
    infiniopTensorDescriptor_t total_kv_len, float scale, char is_causal);

__INFINI_C __export infiniStatus_t infiniopGetFlashAttentionWorkspaceSize(infiniopFlashAttentionDescriptor_t desc,
                                                                          size_t *size);

__INFINI_C __export infiniStatus_t infiniopFlashAttention(infiniopFlashAttentionDescriptor_t desc, void *workspace,
                                                          size_t workspace_size, void *out, const void *q,
                                                          const void *k, const void *v, const void *total_kv_len,
                                                          void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyFlashAttentionDescriptor(infiniopFlashAttentionDescriptor_t desc);

#endif
