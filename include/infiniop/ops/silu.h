#ifndef INFINIOP_OPS_SILU_H
#define INFINIOP_OPS_SILU_H

#include "../operator_descriptor.h"

/**
 * output = input / (1 + exp(-input)), which is -0 at -infinity.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: within 4 ulp, and 1 ulp in F16 and BF16. Below -87, where exp(input) is subnormal in F32, that is 64 ulp.
 */
typedef struct InfiniopDescriptor *infiniopSiluDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateSiluDescriptor(infiniopHandle_t handle,
                                                                infiniopSiluDescriptor_t *desc_ptr,
                                                                infiniopTensorDescriptor_t output,
                                                                infiniopTensorDescriptor_t input);

__INFINI_C __export infiniStatus_t infiniopGetSiluWorkspaceSize(infiniopSiluDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopSilu(infiniopSiluDescriptor_t desc, void *workspace, size_t workspace_size,
                                                void *output, const void *input, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroySiluDescriptor(infiniopSiluDescriptor_t desc);

#endif
