#ifndef INFINIOP_OPS_DIST_H
#define INFINIOP_OPS_DIST_H

#include "../operator_descriptor.h"

/**
 * y = sum(|x1 - x2|^p)^(1/p) over all elements.
 *
 * x1 and x2 have one shape and any strides, and y has one element; all have one dtype (F16, BF16, F32 or F64). p = 0
 * counts the elements that differ, NaN aside, p = infinity gives the largest difference and p = -infinity the smallest.
 * p is not NaN.
 */
typedef struct InfiniopDescriptor *infiniopDistDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateDistDescriptor(infiniopHandle_t handle,
                                                                infiniopDistDescriptor_t *desc_ptr,
                                                                infiniopTensorDescriptor_t y,
                                                                infiniopTensorDescriptor_t x1,
                                                                infiniopTensorDescriptor_t x2, double p);

__INFINI_C __export infiniStatus_t infiniopGetDistWorkspaceSize(infiniopDistDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopDist(infiniopDistDescriptor_t desc, void *workspace, size_t workspace_size,
                                                void *y, const void *x1, const void *x2, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyDistDescriptor(infiniopDistDescriptor_t desc);

#endif
