#ifndef INFINIOP_OPS_BITWISE_RIGHT_SHIFT_H
#define INFINIOP_OPS_BITWISE_RIGHT_SHIFT_H

#include "../operator_descriptor.h"

/**
 * y = x1 >> x2, which is arithmetic for signed types and logical for unsigned ones. A count that is negative, or at
 * least the width of the type, shifts every bit out: the result is -1 for a negative x1, and otherwise 0.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: I8, I16, I32, I64, U8, U16, U32, U64. The output may be an input.
 */
typedef struct InfiniopDescriptor *infiniopBitwiseRightShiftDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateBitwiseRightShiftDescriptor(
    infiniopHandle_t handle, infiniopBitwiseRightShiftDescriptor_t *desc_ptr, infiniopTensorDescriptor_t y,
    infiniopTensorDescriptor_t x1, infiniopTensorDescriptor_t x2);

__INFINI_C __export infiniStatus_t infiniopGetBitwiseRightShiftWorkspaceSize(infiniopBitwiseRightShiftDescriptor_t desc,
                                                                             size_t *size);

__INFINI_C __export infiniStatus_t infiniopBitwiseRightShift(infiniopBitwiseRightShiftDescriptor_t desc,
                                                             void *workspace, size_t workspace_size, void *y,
                                                             const void *x1, const void *x2, void *stream);

__INFINI_C __export infiniStatus_t
infiniopDestroyBitwiseRightShiftDescriptor(infiniopBitwiseRightShiftDescriptor_t desc);

#endif
