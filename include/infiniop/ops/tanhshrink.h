#ifndef INFINIOP_OPS_TANHSHRINK_H
#define INFINIOP_OPS_TANHSHRINK_H

#include "../operator_descriptor.h"

/**
 * output = input - tanh(input), without cancellation for small inputs.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: within 6 ulp, and 1 ulp in F16 and BF16.
 */
typedef struct InfiniopDescriptor *infiniopTanhshrinkDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateTanhshrinkDescriptor(infiniopHandle_t handle,
                                                                      infiniopTanhshrinkDescriptor_t *desc_ptr,
                                                                      infiniopTensorDescriptor_t output,
                                                                      infiniopTensorDescriptor_t input);

__INFINI_C __export infiniStatus_t infiniopGetTanhshrinkWorkspaceSize(infiniopTanhshrinkDescriptor_t desc,
                                                                      size_t *size);

__INFINI_C __export infiniStatus_t infiniopTanhshrink(infiniopTanhshrinkDescriptor_t desc, void *workspace,
                                                      size_t workspace_size, void *output, const void *input,
                                                      void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyTanhshrinkDescriptor(infiniopTanhshrinkDescriptor_t desc);

#endif
