#ifndef INFINIOP_OPS_SMOOTH_L1_LOSS_H
#define INFINIOP_OPS_SMOOTH_L1_LOSS_H

#include "../operator_descriptor.h"

/**
 * The loss of each element, with d = |input - target|: d^2 / (2 beta) if d < beta, and otherwise d - beta / 2.
 *
 * All tensors have one dtype (F16, BF16, F32 or F64) and any strides, and the inputs have one shape. beta is not
 * negative. With a reduction of 0 (none), output has that shape too. With 1 (mean) or 2 (sum) it has one element, and
 * the mean of no losses is NaN.
 */
typedef struct InfiniopDescriptor *infiniopSmoothL1LossDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateSmoothL1LossDescriptor(
    infiniopHandle_t handle, infiniopSmoothL1LossDescriptor_t *desc_ptr, infiniopTensorDescriptor_t output,
    infiniopTensorDescriptor_t input, infiniopTensorDescriptor_t target, float beta, int reduction);

__INFINI_C __export infiniStatus_t infiniopGetSmoothL1LossWorkspaceSize(infiniopSmoothL1LossDescriptor_t desc,
                                                                        size_t *size);

__INFINI_C __export infiniStatus_t infiniopSmoothL1Loss(infiniopSmoothL1LossDescriptor_t desc, void *workspace,
                                                        size_t workspace_size, void *output, const void *input,
                                                        const void *target, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroySmoothL1LossDescriptor(infiniopSmoothL1LossDescriptor_t desc);

#endif
