#ifndef INFINIOP_OPS_BLAS_COPY_H
#define INFINIOP_OPS_BLAS_COPY_H

#include "../operator_descriptor.h"

/**
 * y = x, bit for bit. The source comes first.
 *
 * x and y have rank 1, one length and any strides. They have one dtype (F16, BF16, F32 or F64).
 */
typedef struct InfiniopDescriptor *infiniopBlasCopyDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateBlasCopyDescriptor(infiniopHandle_t handle,
                                                                    infiniopBlasCopyDescriptor_t *desc_ptr,
                                                                    infiniopTensorDescriptor_t x,
                                                                    infiniopTensorDescriptor_t y);

__INFINI_C __export infiniStatus_t infiniopGetBlasCopyWorkspaceSize(infiniopBlasCopyDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopBlasCopy(infiniopBlasCopyDescriptor_t desc, void *workspace,
                                                    size_t workspace_size, const void *x, void *y, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyBlasCopyDescriptor(infiniopBlasCopyDescriptor_t desc);

#endif
