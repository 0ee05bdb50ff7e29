#ifndef INFINIOP_OPS_BATCH_NORM_H
#define INFINIOP_OPS_BATCH_NORM_H

#include "../operator_descriptor.h"

/**
 * A batch norm for inference: y = (x - mean) / sqrt(variance + epsilon) * weight + bias, for x of shape [N, C, ...].
 *
 * y and x have one shape and one dtype (F16, BF16, F32 or F64), and y may be x. The others are [C] in any of those
 * dtypes, and weight and bias may be absent. All take any strides. 16-bit types are computed in F32. epsilon is 0 or
 * more.
 */
typedef struct InfiniopDescriptor *infiniopBatchNormDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateBatchNormDescriptor(
    infiniopHandle_t handle, infiniopBatchNormDescriptor_t *desc_ptr, infiniopTensorDescriptor_t y,
    infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t weight, infiniopTensorDescriptor_t bias,
    infiniopTensorDescriptor_t mean, infiniopTensorDescriptor_t variance, double epsilon);

__INFINI_C __export infiniStatus_t infiniopGetBatchNormWorkspaceSize(infiniopBatchNormDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopBatchNorm(infiniopBatchNormDescriptor_t desc, void *workspace,
                                                     size_t workspace_size, void *y, const void *x, const void *weight,
                                                     const void *bias, const void *mean, const void *variance,
                                                     void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyBatchNormDescriptor(infiniopBatchNormDescriptor_t desc);

#endif
