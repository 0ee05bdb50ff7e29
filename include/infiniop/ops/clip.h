#ifndef INFINIOP_OPS_CLIP_H
#define INFINIOP_OPS_CLIP_H

#include "../operator_descriptor.h"

/**
 * y = max(min(x, max_val), min_val), so min_val wins where the bounds cross. NaN in any operand gives NaN. The bounds
 * are tensors, and neither may be NULL; for one pair of bounds, give them strides of 0.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 */
typedef struct InfiniopDescriptor *infiniopClipDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateClipDescriptor(
    infiniopHandle_t handle, infiniopClipDescriptor_t *desc_ptr, infiniopTensorDescriptor_t y,
    infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t min_val, infiniopTensorDescriptor_t max_val);

__INFINI_C __export infiniStatus_t infiniopGetClipWorkspaceSize(infiniopClipDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopClip(infiniopClipDescriptor_t desc, void *workspace, size_t workspace_size,
                                                void *y, const void *x, const void *min_val, const void *max_val,
                                                void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyClipDescriptor(infiniopClipDescriptor_t desc);

#endif
