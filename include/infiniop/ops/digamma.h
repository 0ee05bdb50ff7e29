#ifndef INFINIOP_OPS_DIGAMMA_H
#define INFINIOP_OPS_DIGAMMA_H

#include "../operator_descriptor.h"

/**
 * y = the derivative of ln(gamma(x)). It is -inf at +0, inf at -0, and NaN at the negative integers.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: within 12 ulp, and 1 ulp in F16 and BF16. The function has zeros, near which the error is that of a result
 * of 1, or of ln(1 - x) if that is larger, in F32 or F64.
 */
typedef struct InfiniopDescriptor *infiniopDigammaDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateDigammaDescriptor(infiniopHandle_t handle,
                                                                   infiniopDigammaDescriptor_t *desc_ptr,
                                                                   infiniopTensorDescriptor_t y,
                                                                   infiniopTensorDescriptor_t x);

__INFINI_C __export infiniStatus_t infiniopGetDigammaWorkspaceSize(infiniopDigammaDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopDigamma(infiniopDigammaDescriptor_t desc, void *workspace,
                                                   size_t workspace_size, void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyDigammaDescriptor(infiniopDigammaDescriptor_t desc);

#endif
