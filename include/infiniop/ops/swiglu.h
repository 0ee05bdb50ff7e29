#ifndef INFINIOP_OPS_SWIGLU_H
#define INFINIOP_OPS_SWIGLU_H

#include "../operator_descriptor.h"

/**
 * c = a * b / (1 + exp(-b)). The gate is the second input, b; a is the up projection. A gate of -infinity
 * counts as 0.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 */
typedef struct InfiniopDescriptor *infiniopSwiGLUDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateSwiGLUDescriptor(infiniopHandle_t handle,
                                                                  infiniopSwiGLUDescriptor_t *desc_ptr,
                                                                  infiniopTensorDescriptor_t c,
                                                                  infiniopTensorDescriptor_t a,
                                                                  infiniopTensorDescriptor_t b);

__INFINI_C __export infiniStatus_t infiniopGetSwiGLUWorkspaceSize(infiniopSwiGLUDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopSwiGLU(infiniopSwiGLUDescriptor_t desc, void *workspace,
                                                  size_t workspace_size, void *c, const void *a, const void *b,
                                                  void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroySwiGLUDescriptor(infiniopSwiGLUDescriptor_t desc);

#endif
