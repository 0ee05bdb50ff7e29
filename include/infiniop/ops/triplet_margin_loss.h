#ifndef INFINIOP_OPS_TRIPLET_MARGIN_LOSS_H
#define INFINIOP_OPS_TRIPLET_MARGIN_LOSS_H

#include "../operator_descriptor.h"

/**
 * The loss max(0, D(anchor, positive) - D(anchor, negative) + margin) of each sample, with D(u, v) = sum(|u - v +
 * eps|^p)^(1/p). If swap is set, D(positive, negative) replaces the second distance where it is smaller.
 *
 * The inputs are [N, ...]: all axes after the first are features. All tensors have one dtype (F16, BF16, F32 or F64)
 * and any strides, and the inputs have one shape. p is 1 or more. With a reduction of 0 (none), output has the shape
 * [N]. With 1 (mean) or 2 (sum) it has one element, and the mean of no losses is NaN.
 */
typedef struct InfiniopDescriptor *infiniopTripletMarginLossDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateTripletMarginLossDescriptor(
    infiniopHandle_t handle, infiniopTripletMarginLossDescriptor_t *desc_ptr, infiniopTensorDescriptor_t output,
    infiniopTensorDescriptor_t anchor, infiniopTensorDescriptor_t positive, infiniopTensorDescriptor_t negative,
    float margin, int p, float eps, int swap, int reduction);

__INFINI_C __export infiniStatus_t infiniopGetTripletMarginLossWorkspaceSize(infiniopTripletMarginLossDescriptor_t desc,
                                                                             size_t *size);

__INFINI_C __export infiniStatus_t infiniopTripletMarginLoss(infiniopTripletMarginLossDescriptor_t desc,
                                                             void *workspace, size_t workspace_size, void *output,
                                                             const void *anchor, const void *positive,
                                                             const void *negative, void *stream);

__INFINI_C __export infiniStatus_t
infiniopDestroyTripletMarginLossDescriptor(infiniopTripletMarginLossDescriptor_t desc);

#endif
