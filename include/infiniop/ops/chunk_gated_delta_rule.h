#ifndef INFINIOP_OPS_CHUNK_GATED_DELTA_RULE_H
#define INFINIOP_OPS_CHUNK_GATED_DELTA_RULE_H

#include "../operator_descriptor.h"

#include <stdbool.h>

/**
 * The gated delta rule. Each value head has a state S of Dv x Dk, which takes a request's tokens in order:
 *
 *   q, k = q / sqrt(|q|^2 + 1e-6), k / sqrt(|k|^2 + 1e-6)    if use_qk_l2norm
 *   S = exp(g) * S
 *   S = S + beta * (v - S k) k^T
 *   out = S q / sqrt(Dk)
 *
 * q and k are [B, T, Hk, Dk], and v and out are [B, T, Hv, Dv], with a last stride of 1 and sizes up to 512. Value head
 * h has key head h / (Hv / Hk). These are F16, BF16 or F32; g and beta are [B, T, Hv], of such a dtype of their own.
 * The states are [slots, Hv, Dv, Dk], both of q's dtype or both F32. Prefer F32: a 16-bit state is rounded after every
 * run, and so drifts in decoding. Any other strides will do. chunk_size is positive, and has no effect.
 * docs/operators.md says how requests find their tokens and their slots, and when a GPU rounds to q's dtype on the way.
 * Otherwise the arithmetic is F32.
 */
typedef struct InfiniopDescriptor *infiniopChunkGatedDeltaRuleDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateChunkGatedDeltaRuleDescriptor(
    infiniopHandle_t handle, infiniopChunkGatedDeltaRuleDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t initial_state, infiniopTensorDescriptor_t final_state, infiniopTensorDescriptor_t q,
    infiniopTensorDescriptor_t k, infiniopTensorDescriptor_t v, infiniopTensorDescriptor_t g,
    infiniopTensorDescriptor_t beta, infiniopTensorDescriptor_t cu_seqlens,
    infiniopTensorDescriptor_t initial_state_indices, infiniopTensorDescriptor_t final_state_indices,
    bool use_qk_l2norm, size_t chunk_size);

__INFINI_C __export infiniStatus_t
infiniopGetChunkGatedDeltaRuleWorkspaceSize(infiniopChunkGatedDeltaRuleDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopChunkGatedDeltaRule(infiniopChunkGatedDeltaRuleDescriptor_t desc,
                                                               void *workspace, size_t workspace_size, void *out,
                                                               void *initial_state, void *final_state, const void *q,
                                                               const void *k, const void *v, const void *g,
                                                               const void *beta, const void *cu_seqlens,
                                                               const void *initial_state_indices,
                                                               const void *final_state_indices, void *stream);

__INFINI_C __export infiniStatus_t
infiniopDestroyChunkGatedDeltaRuleDescriptor(infiniopChunkGatedDeltaRuleDescriptor_t desc);

#endif
