#ifndef INFINIOP_OPS_GROUP_NORM_H
#define INFINIOP_OPS_GROUP_NORM_H

#include "../operator_descriptor.h"

#include <stdint.h>

/**
 * y = (x - mean) / sqrt(variance + epsilon) * weight + bias, for x of shape [N, C, ...]. The mean and the biased
 * variance are those of each of `groups` runs of C / groups channels, in each of the N items. C groups are an instance
 * norm.
 *
 * y and x have one shape and one dtype (F16, BF16, F32 or F64), and y may be x. weight and bias are [C] in any of those
 * dtypes, or absent. All take any strides. 16-bit types are computed in F32. epsilon is 0 or more.
 */
typedef struct InfiniopDescriptor *infiniopGroupNormDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateGroupNormDescriptor(
    infiniopHandle_t handle, infiniopGroupNormDescriptor_t *desc_ptr, infiniopTensorDescriptor_t y,
    infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t weight, infiniopTensorDescriptor_t bias, int64_t groups,
    double epsilon);

__INFINI_C __export infiniStatus_t infiniopGetGroupNormWorkspaceSize(infiniopGroupNormDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopGroupNorm(infiniopGroupNormDescriptor_t desc, void *workspace,
                                                     size_t workspace_size, void *y, const void *x, const void *weight,
                                                     const void *bias, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyGroupNormDescriptor(infiniopGroupNormDescriptor_t desc);

#endif
