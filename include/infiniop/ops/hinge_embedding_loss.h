#ifndef INFINIOP_OPS_HINGE_EMBEDDING_LOSS_H
#define INFINIOP_OPS_HINGE_EMBEDDING_LOSS_H

#include "../operator_descriptor.h"

/**
 * The loss of each element: input where target is 1, max(0, margin - input) where it is -1, and the sum of both
 * elsewhere.
 *
 * All tensors have one dtype (F16, BF16, F32 or F64) and any strides, and the inputs have one shape. With a reduction
 * of 0 (none), y has that shape too. With 1 (mean) or 2 (sum) it has one element, and the mean of no losses is NaN.
 */
typedef struct InfiniopDescriptor *infiniopHingeEmbeddingLossDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateHingeEmbeddingLossDescriptor(
    infiniopHandle_t handle, infiniopHingeEmbeddingLossDescriptor_t *desc_ptr, infiniopTensorDescriptor_t y,
    infiniopTensorDescriptor_t input, infiniopTensorDescriptor_t target, double margin, int reduction);

__INFINI_C __export infiniStatus_t
infiniopGetHingeEmbeddingLossWorkspaceSize(infiniopHingeEmbeddingLossDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopHingeEmbeddingLoss(infiniopHingeEmbeddingLossDescriptor_t desc,
                                                              void *workspace, size_t workspace_size, void *y,
                                                              const void *input, const void *target, void *stream);

__INFINI_C __export infiniStatus_t
infiniopDestroyHingeEmbeddingLossDescriptor(infiniopHingeEmbeddingLossDescriptor_t desc);

#endif
