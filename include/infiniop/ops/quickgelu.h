#ifndef INFINIOP_OPS_QUICKGELU_H
#define INFINIOP_OPS_QUICKGELU_H

#include "../operator_descriptor.h"

/**
 * y = x / (1 + exp(-1.702 * x)), which is -0 at -infinity.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: within 4 ulp, and 1 ulp in F16 and BF16. For negative x, F32 and F64 add 3 |x| ulp, since the exponential
 * magnifies the rounding of its argument.
 */
typedef struct InfiniopDescriptor *infiniopQuickGeluDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateQuickGeluDescriptor(infiniopHandle_t handle,
                                                                     infiniopQuickGeluDescriptor_t *desc_ptr,
                                                                     infiniopTensorDescriptor_t y,
                                                                     infiniopTensorDescriptor_t x);

__INFINI_C __export infiniStatus_t infiniopGetQuickGeluWorkspaceSize(infiniopQuickGeluDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopQuickGelu(infiniopQuickGeluDescriptor_t desc, void *workspace,
                                                     size_t workspace_size, void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyQuickGeluDescriptor(infiniopQuickGeluDescriptor_t desc);

#endif
