#ifndef INFINIOP_OPS_GELU_H
#define INFINIOP_OPS_GELU_H

#include "../operator_descriptor.h"

/**
 * output = input / 2 * (1 + erf(input / sqrt(2))), which is -0 at -infinity.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: within 6 ulp, and 1 ulp in F16 and BF16. For negative inputs, F32 and F64 add 2 input^2 ulp.
 */
typedef struct InfiniopDescriptor *infiniopGeluDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateGeluDescriptor(infiniopHandle_t handle,
                                                                infiniopGeluDescriptor_t *desc_ptr,
                                                                infiniopTensorDescriptor_t output,
                                                                infiniopTensorDescriptor_t input);

__INFINI_C __export infiniStatus_t infiniopGetGeluWorkspaceSize(infiniopGeluDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopGelu(infiniopGeluDescriptor_t desc, void *workspace, size_t workspace_size,
                                                void *output, const void *input, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyGeluDescriptor(infiniopGeluDescriptor_t desc);

#endif
