#ifndef INFINIOP_OPS_HYPOT_H
#define INFINIOP_OPS_HYPOT_H

#include "../operator_descriptor.h"

/**
 * output = sqrt(input_a^2 + input_b^2), which overflows or underflows only if the result does. An infinite operand
 * gives inf, even beside NaN.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: within 4 ulp, and 1 ulp in F16 and BF16.
 */
typedef struct InfiniopDescriptor *infiniopHypotDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateHypotDescriptor(infiniopHandle_t handle,
                                                                 infiniopHypotDescriptor_t *desc_ptr,
                                                                 infiniopTensorDescriptor_t output,
                                                                 infiniopTensorDescriptor_t input_a,
                                                                 infiniopTensorDescriptor_t input_b);

__INFINI_C __export infiniStatus_t infiniopGetHypotWorkspaceSize(infiniopHypotDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopHypot(infiniopHypotDescriptor_t desc, void *workspace, size_t workspace_size,
                                                 void *output, const void *input_a, const void *input_b, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyHypotDescriptor(infiniopHypotDescriptor_t desc);

#endif
