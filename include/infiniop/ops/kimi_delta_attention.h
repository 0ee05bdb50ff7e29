#ifndef INFINIOP_OPS_KIMI_DELTA_ATTENTION_H
#define INFINIOP_OPS_KIMI_DELTA_ATTENTION_H

#include "../operator_descriptor.h"

#include <stdbool.h>

/**
 * ChunkGatedDeltaRule with a decay for each key channel j, and with g and beta as logits:
 *
 *   S[:, j] = exp(lower_bound * sigmoid(exp(A_log[h]) * (g[j] + dt_bias[h, j]))) * S[:, j]
 *   S = S + sigmoid(beta) * (v - S k) k^T
 *   out = scale * S q
 *
 * q, k, v, out and g are [B, T, H, D], and dt_bias is F32 [H, D], all with a last stride of 1. A_log is F32 [H].
 */
typedef struct InfiniopDescriptor *infiniopKimiDeltaAttentionDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateKimiDeltaAttentionDescriptor(
    infiniopHandle_t handle, infiniopKimiDeltaAttentionDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t initial_state, infiniopTensorDescriptor_t final_state, infiniopTensorDescriptor_t q,
    infiniopTensorDescriptor_t k, infiniopTensorDescriptor_t v, infiniopTensorDescriptor_t g,
    infiniopTensorDescriptor_t beta, infiniopTensorDescriptor_t A_log, infiniopTensorDescriptor_t dt_bias,
    infiniopTensorDescriptor_t cu_seqlens, infiniopTensorDescriptor_t initial_state_indices,
    infiniopTensorDescriptor_t final_state_indices, float scale, float lower_bound, bool use_qk_l2norm);

__INFINI_C __export infiniStatus_t
infiniopGetKimiDeltaAttentionWorkspaceSize(infiniopKimiDeltaAttentionDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopKimiDeltaAttention(infiniopKimiDeltaAttentionDescriptor_t desc,
                                                              void *workspace, size_t workspace_size, void *out,
                                                              void *initial_state, void *final_state, const void *q,
                                                              const void *k, const void *v, const void *g,
                                                              const void *beta, const void *A_log, const void *dt_bias,
                                                              const void *cu_seqlens, const void *initial_state_indices,
                                                              const void *final_state_indices, void *stream);

__INFINI_C __export infiniStatus_t
infiniopDestroyKimiDeltaAttentionDescriptor(infiniopKimiDeltaAttentionDescriptor_t desc);

#endif
