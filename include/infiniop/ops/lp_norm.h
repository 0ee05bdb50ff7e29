#ifndef INFINIOP_OPS_LP_NORM_H
#define INFINIOP_OPS_LP_NORM_H

#include "../operator_descriptor.h"

/**
 * output = input / max(norm, eps), where norm = sum(|input|^p)^(1/p) along an axis, which may count from the end.
 *
 * The tensors have one shape, one dtype (F16, BF16, F32 or F64) and any strides. output may be input. p is 1 or more,
 * and eps is not negative. Neither the norm nor eps is rounded to 16 bits. The powers neither overflow nor underflow.
 */
typedef struct InfiniopDescriptor *infiniopLPNormDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateLPNormDescriptor(infiniopHandle_t handle,
                                                                  infiniopLPNormDescriptor_t *desc_ptr,
                                                                  infiniopTensorDescriptor_t output_desc,
                                                                  infiniopTensorDescriptor_t input_desc, int axis,
                                                                  int p, float eps);

__INFINI_C __export infiniStatus_t infiniopGetLPNormWorkspaceSize(infiniopLPNormDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopLPNorm(infiniopLPNormDescriptor_t desc, void *workspace,
                                                  size_t workspace_size, void *output, const void *input, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyLPNormDescriptor(infiniopLPNormDescriptor_t desc);

#endif
