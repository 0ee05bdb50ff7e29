#ifndef INFINIOP_OPS_SELU_H
#define INFINIOP_OPS_SELU_H

#include "../operator_descriptor.h"

/**
 * y = scale * x where x > 0, and otherwise scale * alpha * (exp(x) - 1), with scale = 1.0507009873554805 and alpha =
 * 1.6732632423543772.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: within 5 ulp, and 1 ulp in F16 and BF16.
 */
typedef struct InfiniopDescriptor *infiniopSeluDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateSeluDescriptor(infiniopHandle_t handle,
                                                                infiniopSeluDescriptor_t *desc_ptr,
                                                                infiniopTensorDescriptor_t y,
                                                                infiniopTensorDescriptor_t x);

__INFINI_C __export infiniStatus_t infiniopGetSeluWorkspaceSize(infiniopSeluDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopSelu(infiniopSeluDescriptor_t desc, void *workspace, size_t workspace_size,
                                                void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroySeluDescriptor(infiniopSeluDescriptor_t desc);

#endif
