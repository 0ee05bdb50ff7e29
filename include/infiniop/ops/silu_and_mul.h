#ifndef INFINIOP_OPS_SILU_AND_MUL_H
#define INFINIOP_OPS_SILU_AND_MUL_H

#include "../operator_descriptor.h"

/**
 * output = silu(input[..., :D]) * input[..., D:], with silu(x) = x / (1 + exp(-x)).
 *
 * input is [..., 2 * D] and output is [..., D]. They have one dtype (F16, BF16, F32 or F64) and any strides.
 */
typedef struct InfiniopDescriptor *infiniopSiluAndMulDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateSiluAndMulDescriptor(infiniopHandle_t handle,
                                                                      infiniopSiluAndMulDescriptor_t *desc_ptr,
                                                                      infiniopTensorDescriptor_t output,
                                                                      infiniopTensorDescriptor_t input);

__INFINI_C __export infiniStatus_t infiniopGetSiluAndMulWorkspaceSize(infiniopSiluAndMulDescriptor_t desc,
                                                                      size_t *size);

__INFINI_C __export infiniStatus_t infiniopSiluAndMul(infiniopSiluAndMulDescriptor_t desc, void *workspace,
                                                      size_t workspace_size, void *output, const void *input,
                                                      void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroySiluAndMulDescriptor(infiniopSiluAndMulDescriptor_t desc);

#endif
