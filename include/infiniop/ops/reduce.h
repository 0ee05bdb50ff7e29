#ifndef INFINIOP_OPS_REDUCE_H
#define INFINIOP_OPS_REDUCE_H

#include "../operator_descriptor.h"

/**
 * The mean, the maximum or the minimum of x over any axes, for an `operation` of "mean", "max" or "min". The outputs
 * have the shape of x, but for an extent of 1 on each axis that is reduced. All tensors take any strides.
 *
 * y has the dtype of x: F16, BF16, F32 or F64, and for "max" and "min" also BOOL or any integer but U64. The mean of
 * nothing is NaN, and its maximum or minimum is BAD_TENSOR_SHAPE. NaN wins both.
 *
 * With "max" and "min", `indices` (I32 or I64) may be given beside y or instead of it. It receives the position of the
 * first extreme, counted in row-major order over the reduced axes.
 */
typedef struct InfiniopDescriptor *infiniopReduceDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateReduceDescriptor(infiniopHandle_t handle,
                                                                  infiniopReduceDescriptor_t *desc_ptr,
                                                                  infiniopTensorDescriptor_t y,
                                                                  infiniopTensorDescriptor_t indices,
                                                                  infiniopTensorDescriptor_t x, const char *operation);

__INFINI_C __export infiniStatus_t infiniopGetReduceWorkspaceSize(infiniopReduceDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopReduce(infiniopReduceDescriptor_t desc, void *workspace,
                                                  size_t workspace_size, void *y, void *indices, const void *x,
                                                  void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyReduceDescriptor(infiniopReduceDescriptor_t desc);

#endif
