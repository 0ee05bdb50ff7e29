#ifndef INFINIOP_OPS_ADD_RMS_NORM_H
#define INFINIOP_OPS_ADD_RMS_NORM_H

#include "../operator_descriptor.h"

/**
 * A residual connection and the RMSNorm that follows it:
 *
 *     residual_out = a + b
 *     y            = (a + b) / sqrt(mean((a + b)^2) + epsilon) * weight
 *
 * y is computed from the unrounded sum. y, residual_out, a and b are [..., D] and weight is [D], with the dtypes and
 * strides of RMSNorm. Each output may be either input, as in the usual call with y = a and residual_out = b.
 */
typedef struct InfiniopDescriptor *infiniopAddRMSNormDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateAddRMSNormDescriptor(
    infiniopHandle_t handle, infiniopAddRMSNormDescriptor_t *desc_ptr, infiniopTensorDescriptor_t y,
    infiniopTensorDescriptor_t residual_out, infiniopTensorDescriptor_t a, infiniopTensorDescriptor_t b,
    infiniopTensorDescriptor_t weight, float epsilon);

__INFINI_C __export infiniStatus_t infiniopGetAddRMSNormWorkspaceSize(infiniopAddRMSNormDescriptor_t desc,
                                                                      size_t *size);

__INFINI_C __export infiniStatus_t infiniopAddRMSNorm(infiniopAddRMSNormDescriptor_t desc, void *workspace,
                                                      size_t workspace_size, void *y, void *residual_out, const void *a,
                                                      const void *b, const void *weight, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyAddRMSNormDescriptor(infiniopAddRMSNormDescriptor_t desc);

#endif
