#ifndef INFINIOP_OPS_SOFTPLUS_H
#define INFINIOP_OPS_SOFTPLUS_H

#include "../operator_descriptor.h"

/**
 * y = x where beta * x > threshold, and otherwise ln(1 + exp(beta * x)) / beta, which does not overflow whatever the
 * threshold.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: within 5 ulp, and 1 ulp in F16 and BF16. Unless beta is a power of 2, F32 and F64 add |beta * x| ulp where
 * that product is negative, since the exponential magnifies its rounding.
 */
typedef struct InfiniopDescriptor *infiniopSoftplusDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateSoftplusDescriptor(infiniopHandle_t handle,
                                                                    infiniopSoftplusDescriptor_t *desc_ptr,
                                                                    infiniopTensorDescriptor_t y,
                                                                    infiniopTensorDescriptor_t x, float beta,
                                                                    float threshold);

__INFINI_C __export infiniStatus_t infiniopGetSoftplusWorkspaceSize(infiniopSoftplusDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopSoftplus(infiniopSoftplusDescriptor_t desc, void *workspace,
                                                    size_t workspace_size, void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroySoftplusDescriptor(infiniopSoftplusDescriptor_t desc);

#endif
