#ifndef INFINIOP_OPS_INNER_H
#define INFINIOP_OPS_INNER_H

#include "../operator_descriptor.h"

/**
 * out[I..., J...] = the sum over k of input[I..., k] * other[J..., k].
 *
 * The inputs have rank 1 or more and the same last extent. out has the other extents of input and then those of other,
 * so two vectors give rank 0. They have one dtype (F16, BF16, F32 or F64) and any strides.
 */
typedef struct InfiniopDescriptor *infiniopInnerDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateInnerDescriptor(infiniopHandle_t handle,
                                                                 infiniopInnerDescriptor_t *desc_ptr,
                                                                 infiniopTensorDescriptor_t out_desc,
                                                                 infiniopTensorDescriptor_t input_desc,
                                                                 infiniopTensorDescriptor_t other_desc);

__INFINI_C __export infiniStatus_t infiniopGetInnerWorkspaceSize(infiniopInnerDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopInner(infiniopInnerDescriptor_t desc, void *workspace, size_t workspace_size,
                                                 void *out, const void *input, const void *other, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyInnerDescriptor(infiniopInnerDescriptor_t desc);

#endif
