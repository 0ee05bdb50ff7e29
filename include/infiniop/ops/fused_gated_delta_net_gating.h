#ifndef INFINIOP_OPS_FUSED_GATED_DELTA_NET_GATING_H
#define INFINIOP_OPS_FUSED_GATED_DELTA_NET_GATING_H

#include "../operator_descriptor.h"

/**
 * The gates of the gated delta rules: g = -exp(A_log[h]) * softplus(a + dt_bias[h]), with Softplus's beta and
 * threshold, and beta_output = sigmoid(b).
 *
 * a and b are [B, T, H], and A_log and dt_bias are [H], all F16, BF16 or F32. Both outputs are F32 [B, T, H]. Any
 * strides will do.
 */
typedef struct InfiniopDescriptor *infiniopFusedGatedDeltaNetGatingDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateFusedGatedDeltaNetGatingDescriptor(
    infiniopHandle_t handle, infiniopFusedGatedDeltaNetGatingDescriptor_t *desc_ptr, infiniopTensorDescriptor_t g,
    infiniopTensorDescriptor_t beta_output, infiniopTensorDescriptor_t A_log, infiniopTensorDescriptor_t a,
    infiniopTensorDescriptor_t b, infiniopTensorDescriptor_t dt_bias, float beta, float threshold);

__INFINI_C __export infiniStatus_t
infiniopGetFusedGatedDeltaNetGatingWorkspaceSize(infiniopFusedGatedDeltaNetGatingDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopFusedGatedDeltaNetGating(infiniopFusedGatedDeltaNetGatingDescriptor_t desc,
                                                                    void *workspace, size_t workspace_size, void *g,
                                                                    void *beta_output, const void *A_log, const void *a,
                                                                    const void *b, const void *dt_bias, void *stream);

__INFINI_C __export infiniStatus_t
infiniopDestroyFusedGatedDeltaNetGatingDescriptor(infiniopFusedGatedDeltaNetGatingDescriptor_t desc);

#endif
