#ifndef INFINIOP_OPS_TRIPLET_MARGIN_WITH_DISTANCE_LOSS_H
#define INFINIOP_OPS_TRIPLET_MARGIN_WITH_DISTANCE_LOSS_H

#include "../operator_descriptor.h"

/**
 * The loss of triplet_margin_loss.h with p = 2 and eps = 1e-6, for inputs [..., D] whose last axis alone has the
 * features.
 *
 * All tensors have one dtype (F16, BF16, F32 or F64) and any strides, and the inputs have one shape. With a reduction
 * of 0 (none), output has the shape [...]. With 1 (mean) or 2 (sum) it has one element, and the mean of no losses is
 * NaN. For none, output may also be dense with the inputs' shape; the losses then fill its first elements, and the rest
 * stay as they are.
 */
typedef struct InfiniopDescriptor *infiniopTripletMarginWithDistanceLossDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateTripletMarginWithDistanceLossDescriptor(
    infiniopHandle_t handle, infiniopTripletMarginWithDistanceLossDescriptor_t *desc_ptr,
    infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t anchor, infiniopTensorDescriptor_t positive,
    infiniopTensorDescriptor_t negative, float margin, int swap, int reduction);

__INFINI_C __export infiniStatus_t infiniopGetTripletMarginWithDistanceLossWorkspaceSize(
    infiniopTripletMarginWithDistanceLossDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopTripletMarginWithDistanceLoss(
    infiniopTripletMarginWithDistanceLossDescriptor_t desc, void *workspace, size_t workspace_size, void *output,
    const void *anchor, const void *positive, const void *negative, void *stream);

__INFINI_C __export infiniStatus_t
infiniopDestroyTripletMarginWithDistanceLossDescriptor(infiniopTripletMarginWithDistanceLossDescriptor_t desc);

#endif
