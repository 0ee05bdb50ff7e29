#ifndef INFINIOP_OPS_FUSED_FFN_H
#define INFINIOP_OPS_FUSED_FFN_H

#include "../operator_descriptor.h"

/**
 * A transformer's gated feed-forward block:
 *
 *     gu  = rms_norm(in, norm_weight, epsilon) @ gate_up_weight^T
 *     out = (silu(gu[:, :I]) * gu[:, I:]) @ down_weight^T + residual
 *
 * out, in and residual are [N, D] of one dtype: F16, BF16 or F32. residual may be NULL, and out may be in or residual.
 * norm_weight is [D], as in RMSNorm. gate_up_weight is [2 * I, D] and down_weight is [D, I], both of the data's dtype
 * or both F32. If neither is square, either may also be given with the transposed shape. All have
 * any strides. The intermediate results are rounded to the dtype of the two matrices.
 */
typedef struct InfiniopDescriptor *infiniopFusedFFNDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateFusedFFNDescriptor(
    infiniopHandle_t handle, infiniopFusedFFNDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t in, infiniopTensorDescriptor_t residual, infiniopTensorDescriptor_t norm_weight,
    infiniopTensorDescriptor_t gate_up_weight, infiniopTensorDescriptor_t down_weight, float epsilon);

__INFINI_C __export infiniStatus_t infiniopGetFusedFFNWorkspaceSize(infiniopFusedFFNDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopFusedFFN(infiniopFusedFFNDescriptor_t desc, void *workspace,
                                                    size_t workspace_size, void *out, const void *in,
                                                    const void *residual, const void *norm_weight,
                                                    const void *gate_up_weight, const void *down_weight, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyFusedFFNDescriptor(infiniopFusedFFNDescriptor_t desc);

#endif
