#ifndef INFINIOP_OPS_BLAS_AMAX_H
#define INFINIOP_OPS_BLAS_AMAX_H

#include "../operator_descriptor.h"

/**
 * result = the position of the largest |x|, counting from 1. Of equal ones the first is chosen.
 *
 * x has rank 1, fewer than 2^31 elements and any stride, and is F16, BF16, F32 or F64. result is one element of I32. It
 * is 0 if x is empty, or has several elements and a stride of 0. A NaN is chosen only if it is the first element.
 */
typedef struct InfiniopDescriptor *infiniopBlasAmaxDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateBlasAmaxDescriptor(infiniopHandle_t handle,
                                                                    infiniopBlasAmaxDescriptor_t *desc_ptr,
                                                                    infiniopTensorDescriptor_t x,
                                                                    infiniopTensorDescriptor_t result);

__INFINI_C __export infiniStatus_t infiniopGetBlasAmaxWorkspaceSize(infiniopBlasAmaxDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopBlasAmax(infiniopBlasAmaxDescriptor_t desc, void *workspace,
                                                    size_t workspace_size, const void *x, void *result, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyBlasAmaxDescriptor(infiniopBlasAmaxDescriptor_t desc);

#endif
