#ifndef INFINIOP_OPS_RECURRENT_GATED_DELTA_RULE_H
#define INFINIOP_OPS_RECURRENT_GATED_DELTA_RULE_H

#include "../operator_descriptor.h"

#include <stdbool.h>

/**
 * ChunkGatedDeltaRule without cu_seqlens, for decoding. The arithmetic is always F32. T is 1, or for speculation a few
 * tokens; then final_state_indices of [B, T] keeps the state after each.
 */
typedef struct InfiniopDescriptor *infiniopRecurrentGatedDeltaRuleDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateRecurrentGatedDeltaRuleDescriptor(
    infiniopHandle_t handle, infiniopRecurrentGatedDeltaRuleDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t initial_state, infiniopTensorDescriptor_t final_state, infiniopTensorDescriptor_t q,
    infiniopTensorDescriptor_t k, infiniopTensorDescriptor_t v, infiniopTensorDescriptor_t g,
    infiniopTensorDescriptor_t beta, infiniopTensorDescriptor_t initial_state_indices,
    infiniopTensorDescriptor_t final_state_indices, bool use_qk_l2norm);

__INFINI_C __export infiniStatus_t
infiniopGetRecurrentGatedDeltaRuleWorkspaceSize(infiniopRecurrentGatedDeltaRuleDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopRecurrentGatedDeltaRule(
    infiniopRecurrentGatedDeltaRuleDescriptor_t desc, void *workspace, size_t workspace_size, void *out,
    void *initial_state, void *final_state, const void *q, const void *k, const void *v, const void *g,
    const void *beta, const void *initial_state_indices, const void *final_state_indices, void *stream);

__INFINI_C __export infiniStatus_t
infiniopDestroyRecurrentGatedDeltaRuleDescriptor(infiniopRecurrentGatedDeltaRuleDescriptor_t desc);

#endif
