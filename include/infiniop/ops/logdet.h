#ifndef INFINIOP_OPS_LOGDET_H
#define INFINIOP_OPS_LOGDET_H

#include "../operator_descriptor.h"

/**
 * y = ln(det x), by LU factorisation with partial pivoting in the workspace. A negative determinant gives NaN, a pivot
 * of exactly 0 gives -inf, and a matrix with no rows gives 0.
 *
 * x is [N, N] with any strides, and y has rank 0 or is [1]. They have one dtype, F32 or F64.
 */
typedef struct InfiniopDescriptor *infiniopLogdetDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateLogdetDescriptor(infiniopHandle_t handle,
                                                                  infiniopLogdetDescriptor_t *desc_ptr,
                                                                  infiniopTensorDescriptor_t y,
                                                                  infiniopTensorDescriptor_t x);

__INFINI_C __export infiniStatus_t infiniopGetLogdetWorkspaceSize(infiniopLogdetDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopLogdet(infiniopLogdetDescriptor_t desc, void *workspace,
                                                  size_t workspace_size, void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyLogdetDescriptor(infiniopLogdetDescriptor_t desc);

#endif
