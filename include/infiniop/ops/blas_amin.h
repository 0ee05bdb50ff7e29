#ifndef INFINIOP_OPS_BLAS_AMIN_H
#define INFINIOP_OPS_BLAS_AMIN_H

#include "../operator_descriptor.h"

/**
 * result = the position of the smallest |x|, counting from 1. Of equal ones the first is chosen.
 *
 * x has rank 1, fewer than 2^31 elements and any stride, and is F16, BF16, F32 or F64. result is one element of I32. It
 * is 0 if x is empty, or has several elements and a stride of 0. A NaN is chosen only if it is the first element.
 */
typedef struct InfiniopDescriptor *infiniopBlasAminDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateBlasAminDescriptor(infiniopHandle_t handle,
                                                                    infiniopBlasAminDescriptor_t *desc_ptr,
                                                                    infiniopTensorDescriptor_t x,
                                                                    infiniopTensorDescriptor_t result);

__INFINI_C __export infiniStatus_t infiniopGetBlasAminWorkspaceSize(infiniopBlasAminDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopBlasAmin(infiniopBlasAminDescriptor_t desc, void *workspace,
                                                    size_t workspace_size, const void *x, void *result, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyBlasAminDescriptor(infiniopBlasAminDescriptor_t desc);

#endif
