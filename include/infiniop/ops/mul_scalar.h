#ifndef INFINIOP_OPS_MUL_SCALAR_H
#define INFINIOP_OPS_MUL_SCALAR_H

#include "../operator_descriptor.h"

/**
 * output = input * alpha. Each run takes its own alpha, which is rounded to F32 unless the tensors are F64. The product
 * is computed in that type, and then rounded to the dtype.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 */
typedef struct InfiniopDescriptor *infiniopMulScalarDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateMulScalarDescriptor(infiniopHandle_t handle,
                                                                     infiniopMulScalarDescriptor_t *desc_ptr,
                                                                     infiniopTensorDescriptor_t output,
                                                                     infiniopTensorDescriptor_t input);

__INFINI_C __export infiniStatus_t infiniopGetMulScalarWorkspaceSize(infiniopMulScalarDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopMulScalar(infiniopMulScalarDescriptor_t desc, void *workspace,
                                                     size_t workspace_size, void *output, const void *input,
                                                     double alpha, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyMulScalarDescriptor(infiniopMulScalarDescriptor_t desc);

#endif
