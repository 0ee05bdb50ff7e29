#ifndef INFINIOP_OPS_BINARY_CROSS_ENTROPY_WITH_LOGITS_H
#define INFINIOP_OPS_BINARY_CROSS_ENTROPY_WITH_LOGITS_H

#include "../operator_descriptor.h"

typedef enum {
    INFINIOP_REDUCTION_NONE = 0,
    INFINIOP_REDUCTION_MEAN = 1,
    INFINIOP_REDUCTION_SUM = 2,
} infiniopReduction_t;

/**
 * The loss weight * ((1 - target) * softplus(logits) + pos_weight * target * softplus(-logits)) of each element.
 *
 * All tensors have one dtype (F16, BF16, F32 or F64) and any strides. target has the shape of logits, and any values
 * from 0 to 1. weight and pos_weight broadcast to that shape; each may be absent, which means 1. With a reduction of 0
 * (none), out has that shape too. With 1 (mean) or 2 (sum) it has one element, and the mean of no losses is NaN.
 */
typedef struct InfiniopDescriptor *infiniopBCEWithLogitsDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateBCEWithLogitsDescriptor(
    infiniopHandle_t handle, infiniopBCEWithLogitsDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t logits, infiniopTensorDescriptor_t target, infiniopTensorDescriptor_t weight,
    infiniopTensorDescriptor_t pos_weight, infiniopReduction_t reduction);

__INFINI_C __export infiniStatus_t infiniopGetBCEWithLogitsWorkspaceSize(infiniopBCEWithLogitsDescriptor_t desc,
                                                                         size_t *size);

__INFINI_C __export infiniStatus_t infiniopBCEWithLogits(infiniopBCEWithLogitsDescriptor_t desc, void *workspace,
                                                         size_t workspace_size, void *out, const void *logits,
                                                         const void *target, const void *weight, const void *pos_weight,
                                                         void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyBCEWithLogitsDescriptor(infiniopBCEWithLogitsDescriptor_t desc);

#endif
