#ifndef INFINIOP_OPS_DOT_H
#define INFINIOP_OPS_DOT_H

#include "../operator_descriptor.h"

/**
 * y = sum(a * b).
 *
 * a and b have rank 1, one length and positive strides, and y has one element; all have one dtype (F16, BF16, F32 or
 * F64). A wrong shape is INFINI_STATUS_BAD_PARAM.
 */
typedef struct InfiniopDescriptor *infiniopDotDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateDotDescriptor(infiniopHandle_t handle,
                                                               infiniopDotDescriptor_t *desc_ptr,
                                                               infiniopTensorDescriptor_t y,
                                                               infiniopTensorDescriptor_t a,
                                                               infiniopTensorDescriptor_t b);

__INFINI_C __export infiniStatus_t infiniopGetDotWorkspaceSize(infiniopDotDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopDot(infiniopDotDescriptor_t desc, void *workspace, size_t workspace_size,
                                               void *y, const void *a, const void *b, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyDotDescriptor(infiniopDotDescriptor_t desc);

#endif
