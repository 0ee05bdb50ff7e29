#ifndef INFINIOP_OPS_CAUSAL_SOFTMAX_H
#define INFINIOP_OPS_CAUSAL_SOFTMAX_H

#include "../operator_descriptor.h"

/**
 * Softmax of attention scores under a causal mask that is aligned to the bottom-right corner.
 *
 * x and y are [..., S, L] with L >= S, of one dtype (F16, BF16, F32 or F64) and any strides. Row i of y is the softmax
 * of columns 0 to L - S + i of x, followed by zeros; the later columns of x do not affect it. y may be x.
 */
typedef struct InfiniopDescriptor *infiniopCausalSoftmaxDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateCausalSoftmaxDescriptor(infiniopHandle_t handle,
                                                                         infiniopCausalSoftmaxDescriptor_t *desc_ptr,
                                                                         infiniopTensorDescriptor_t y,
                                                                         infiniopTensorDescriptor_t x);

__INFINI_C __export infiniStatus_t infiniopGetCausalSoftmaxWorkspaceSize(infiniopCausalSoftmaxDescriptor_t desc,
                                                                         size_t *size);

__INFINI_C __export infiniStatus_t infiniopCausalSoftmax(infiniopCausalSoftmaxDescriptor_t desc, void *workspace,
                                                         size_t workspace_size, void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyCausalSoftmaxDescriptor(infiniopCausalSoftmaxDescriptor_t desc);

#endif
