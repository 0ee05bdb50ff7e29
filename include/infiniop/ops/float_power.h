#ifndef INFINIOP_OPS_FLOAT_POWER_H
#define INFINIOP_OPS_FLOAT_POWER_H

#include "../operator_descriptor.h"

/**
 * y = x to the power of exponent, with the special cases of C's pow: 0 to the power of 0 is 1. If the descriptor of
 * exponent is NULL, scalar_exponent takes its place and its pointer is ignored; otherwise scalar_exponent is ignored.
 *
 * All tensors have one shape, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32 or F64 for y, and independently one of them for both x and exponent. The work is done in F64
 * if either is F64. The output may be an input of its dtype.
 * Accuracy: within 5 ulp, and 1 ulp in F16 and BF16.
 */
typedef struct InfiniopDescriptor *infiniopFloatPowerDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateFloatPowerDescriptor(
    infiniopHandle_t handle, infiniopFloatPowerDescriptor_t *desc_ptr, infiniopTensorDescriptor_t y,
    infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t exponent, float scalar_exponent);

__INFINI_C __export infiniStatus_t infiniopGetFloatPowerWorkspaceSize(infiniopFloatPowerDescriptor_t desc,
                                                                      size_t *size);

__INFINI_C __export infiniStatus_t infiniopFloatPower(infiniopFloatPowerDescriptor_t desc, void *workspace,
                                                      size_t workspace_size, void *y, const void *x,
                                                      const void *exponent, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyFloatPowerDescriptor(infiniopFloatPowerDescriptor_t desc);

#endif
