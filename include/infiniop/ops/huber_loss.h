#ifndef INFINIOP_OPS_HUBER_LOSS_H
#define INFINIOP_OPS_HUBER_LOSS_H

#include "../operator_descriptor.h"

/**
 * The loss of each element, with d = |input - target|: d^2 / 2 if d < delta, and otherwise delta * (d - delta / 2).
 *
 * All tensors have one dtype (F16, BF16, F32 or F64) and any strides, and the inputs have one shape. delta is positive.
 * With a reduction of 0 (none), output has that shape too. With 1 (mean) or 2 (sum) it has one element, and the mean of
 * no losses is NaN.
 */
typedef struct InfiniopDescriptor *infiniopHuberLossDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateHuberLossDescriptor(
    infiniopHandle_t handle, infiniopHuberLossDescriptor_t *desc_ptr, infiniopTensorDescriptor_t output,
    infiniopTensorDescriptor_t input, infiniopTensorDescriptor_t target, float delta, int reduction);

__INFINI_C __export infiniStatus_t infiniopGetHuberLossWorkspaceSize(infiniopHuberLossDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopHuberLoss(infiniopHuberLossDescriptor_t desc, void *workspace,
                                                     size_t workspace_size, void *output, const void *input,
                                                     const void *target, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyHuberLossDescriptor(infiniopHuberLossDescriptor_t desc);

#endif
