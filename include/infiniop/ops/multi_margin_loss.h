#ifndef INFINIOP_OPS_MULTI_MARGIN_LOSS_H
#define INFINIOP_OPS_MULTI_MARGIN_LOSS_H

#include "../operator_descriptor.h"

/**
 * The loss of each sample, with t its target: weight[t] / C * the sum over c != t of max(0, margin - input[t] +
 * input[c])^p.
 *
 * input is [N, C] with C < 2^31, target is [N] of I64, and weight is [C] or absent, which means 1. The others have one
 * dtype (F16, BF16, F32 or F64), and all have any strides. p is 1 or 2. A target outside [0, C) is an error. With a
 * reduction of 0 (none), output has the shape [N]. With 1 (mean) or 2 (sum) it has one element, and the mean of no
 * losses is NaN.
 */
typedef struct InfiniopDescriptor *infiniopMultiMarginLossDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateMultiMarginLossDescriptor(
    infiniopHandle_t handle, infiniopMultiMarginLossDescriptor_t *desc_ptr, infiniopTensorDescriptor_t output,
    infiniopTensorDescriptor_t input, infiniopTensorDescriptor_t target, infiniopTensorDescriptor_t weight, int p,
    float margin, int reduction);

__INFINI_C __export infiniStatus_t infiniopGetMultiMarginLossWorkspaceSize(infiniopMultiMarginLossDescriptor_t desc,
                                                                           size_t *size);

__INFINI_C __export infiniStatus_t infiniopMultiMarginLoss(infiniopMultiMarginLossDescriptor_t desc, void *workspace,
                                                           size_t workspace_size, void *output, const void *input,
                                                           const void *target, const void *weight, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyMultiMarginLossDescriptor(infiniopMultiMarginLossDescriptor_t desc);

#endif
