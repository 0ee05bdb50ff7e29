#ifndef INFINIOP_OPS_LOG_SOFTMAX_H
#define INFINIOP_OPS_LOG_SOFTMAX_H

#include "../operator_descriptor.h"

/**
 * output = input - log(sum(exp(input))) along `dim`, which counts from the end if negative.
 *
 * Both tensors have one shape, one dtype (F16, BF16, F32 or F64) and any strides. output may be input.
 * A slice that holds NaN or +inf, or only -inf, becomes all NaN.
 */
typedef struct InfiniopDescriptor *infiniopLogSoftmaxDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateLogSoftmaxDescriptor(infiniopHandle_t handle,
                                                                      infiniopLogSoftmaxDescriptor_t *desc_ptr,
                                                                      infiniopTensorDescriptor_t output,
                                                                      infiniopTensorDescriptor_t input, int dim);

__INFINI_C __export infiniStatus_t infiniopGetLogSoftmaxWorkspaceSize(infiniopLogSoftmaxDescriptor_t desc,
                                                                      size_t *size);

__INFINI_C __export infiniStatus_t infiniopLogSoftmax(infiniopLogSoftmaxDescriptor_t desc, void *workspace,
                                                      size_t workspace_size, void *output, const void *input,
                                                      void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyLogSoftmaxDescriptor(infiniopLogSoftmaxDescriptor_t desc);

#endif
