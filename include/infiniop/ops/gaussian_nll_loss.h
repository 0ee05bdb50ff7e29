#ifndef INFINIOP_OPS_GAUSSIAN_NLL_LOSS_H
#define INFINIOP_OPS_GAUSSIAN_NLL_LOSS_H

#include "../operator_descriptor.h"

/**
 * The loss (log(v) + (input - target)^2 / v) / 2 of each element, with v = max(var, eps); plus log(2 pi) / 2 if full is
 * set.
 *
 * All tensors have one dtype (F16, BF16, F32 or F64) and any strides, and the inputs have one shape. A negative var is
 * raised to eps like any other. With a reduction of 0 (none), y has that shape too. With 1 (mean) or 2 (sum) it has one
 * element, and the mean of no losses is NaN.
 */
typedef struct InfiniopDescriptor *infiniopGaussianNllLossDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateGaussianNllLossDescriptor(
    infiniopHandle_t handle, infiniopGaussianNllLossDescriptor_t *desc_ptr, infiniopTensorDescriptor_t y,
    infiniopTensorDescriptor_t input, infiniopTensorDescriptor_t target, infiniopTensorDescriptor_t var, int full,
    double eps, int reduction);

__INFINI_C __export infiniStatus_t infiniopGetGaussianNllLossWorkspaceSize(infiniopGaussianNllLossDescriptor_t desc,
                                                                           size_t *size);

__INFINI_C __export infiniStatus_t infiniopGaussianNllLoss(infiniopGaussianNllLossDescriptor_t desc, void *workspace,
                                                           size_t workspace_size, void *y, const void *input,
                                                           const void *target, const void *var, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyGaussianNllLossDescriptor(infiniopGaussianNllLossDescriptor_t desc);

#endif
