#ifndef INFINIOP_OPS_ADDCMUL_H
#define INFINIOP_OPS_ADDCMUL_H

#include "../operator_descriptor.h"

/**
 * out = input + value * tensor1 * tensor2
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: within 3 ulp, and 1 ulp in F16 and BF16. In F32 and F64 those are ulps of the largest of the two terms and
 * the result.
 */
typedef struct InfiniopDescriptor *infiniopAddcmulDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateAddcmulDescriptor(infiniopHandle_t handle,
                                                                   infiniopAddcmulDescriptor_t *desc_ptr,
                                                                   infiniopTensorDescriptor_t out,
                                                                   infiniopTensorDescriptor_t input,
                                                                   infiniopTensorDescriptor_t tensor1,
                                                                   infiniopTensorDescriptor_t tensor2, float value);

__INFINI_C __export infiniStatus_t infiniopGetAddcmulWorkspaceSize(infiniopAddcmulDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopAddcmul(infiniopAddcmulDescriptor_t desc, void *workspace,
                                                   size_t workspace_size, void *out, const void *input,
                                                   const void *tensor1, const void *tensor2, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyAddcmulDescriptor(infiniopAddcmulDescriptor_t desc);

#endif
