#ifndef INFINIOP_OPS_AXPY_H
#define INFINIOP_OPS_AXPY_H

#include "../operator_descriptor.h"

/**
 * y = alpha * x + y, in place. As in BLAS, an alpha of 0 leaves y as it is, whatever x holds.
 *
 * x and y have rank 1, one length and any strides. alpha is one element in device memory, and all have one dtype (F16,
 * BF16, F32 or F64). x may be y.
 */
typedef struct InfiniopDescriptor *infiniopAxpyDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateAxpyDescriptor(infiniopHandle_t handle,
                                                                infiniopAxpyDescriptor_t *desc_ptr,
                                                                infiniopTensorDescriptor_t alpha,
                                                                infiniopTensorDescriptor_t x,
                                                                infiniopTensorDescriptor_t y);

__INFINI_C __export infiniStatus_t infiniopGetAxpyWorkspaceSize(infiniopAxpyDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopAxpy(infiniopAxpyDescriptor_t desc, void *workspace, size_t workspace_size,
                                                const void *alpha, const void *x, void *y, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyAxpyDescriptor(infiniopAxpyDescriptor_t desc);

#endif
