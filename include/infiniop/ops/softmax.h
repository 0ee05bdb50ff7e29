#ifndef INFINIOP_OPS_SOFTMAX_H
#define INFINIOP_OPS_SOFTMAX_H

#include "../operator_descriptor.h"

/**
 * y = exp(x) / sum(exp(x)) along `axis`, which counts from the end if negative.
 *
 * x and y have one shape, one dtype (F16, BF16, F32 or F64) and any strides. y may be x.
 * A slice that holds NaN or +inf, or only -inf, becomes all NaN.
 */
typedef struct InfiniopDescriptor *infiniopSoftmaxDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateSoftmaxDescriptor(infiniopHandle_t handle,
                                                                   infiniopSoftmaxDescriptor_t *desc_ptr,
                                                                   infiniopTensorDescriptor_t y,
                                                                   infiniopTensorDescriptor_t x, int axis);

__INFINI_C __export infiniStatus_t infiniopGetSoftmaxWorkspaceSize(infiniopSoftmaxDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopSoftmax(infiniopSoftmaxDescriptor_t desc, void *workspace,
                                                   size_t workspace_size, void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroySoftmaxDescriptor(infiniopSoftmaxDescriptor_t desc);

#endif
