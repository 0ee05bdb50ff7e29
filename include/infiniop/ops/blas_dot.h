#ifndef INFINIOP_OPS_BLAS_DOT_H
#define INFINIOP_OPS_BLAS_DOT_H

#include "../operator_descriptor.h"

/**
 * result = sum(x * y), which is 0 for empty vectors.
 *
 * x and y have rank 1, one length and any strides. result has one element, and all have one dtype (F16, BF16, F32 or
 * F64). As in BLAS, the pointer of a vector with a negative stride is its lowest address.
 */
typedef struct InfiniopDescriptor *infiniopBlasDotDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateBlasDotDescriptor(infiniopHandle_t handle,
                                                                   infiniopBlasDotDescriptor_t *desc_ptr,
                                                                   infiniopTensorDescriptor_t x,
                                                                   infiniopTensorDescriptor_t y,
                                                                   infiniopTensorDescriptor_t result);

__INFINI_C __export infiniStatus_t infiniopGetBlasDotWorkspaceSize(infiniopBlasDotDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopBlasDot(infiniopBlasDotDescriptor_t desc, void *workspace,
                                                   size_t workspace_size, const void *x, const void *y, void *result,
                                                   void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyBlasDotDescriptor(infiniopBlasDotDescriptor_t desc);

#endif
