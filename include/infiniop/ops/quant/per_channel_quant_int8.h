#ifndef INFINIOP_OPS_QUANT_PER_CHANNEL_QUANT_INT8_H
#define INFINIOP_OPS_QUANT_PER_CHANNEL_QUANT_INT8_H

#include "../../operator_descriptor.h"

/**
 * Quantises each row of x to I8 in F32, with ties away from zero, and writes its scale. NaN becomes 0.
 *
 *   Without x_zero: scale = max(max |x| / 127, 1e-8), and the code is x * (1 / scale), within [-127, 127].
 *   With it:        scale = max((max x - min x) / 255, 1e-8), zero = -(min x) * (1 / scale) - 128, which is not
 *                   rounded, and the code is x * (1 / scale) + zero, within [-128, 127].
 *
 * x is [M, K], F16, BF16 or F32, and x_packed is I8 [M, K]; both have a last stride of 1. x_scale and x_zero are dense
 * F32 [M, 1]. A run's pointer decides whether there is an x_zero.
 */
typedef struct InfiniopDescriptor *infiniopPerChannelQuantI8Descriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreatePerChannelQuantI8Descriptor(
    infiniopHandle_t handle, infiniopPerChannelQuantI8Descriptor_t *desc_ptr, infiniopTensorDescriptor_t x_packed,
    infiniopTensorDescriptor_t x_scale, infiniopTensorDescriptor_t x_zero, infiniopTensorDescriptor_t x);

__INFINI_C __export infiniStatus_t infiniopGetPerChannelQuantI8WorkspaceSize(infiniopPerChannelQuantI8Descriptor_t desc,
                                                                             size_t *size);

__INFINI_C __export infiniStatus_t infiniopPerChannelQuantI8(infiniopPerChannelQuantI8Descriptor_t desc,
                                                             void *workspace, size_t workspace_size, void *x_packed,
                                                             void *x_scale, void *x_zero, const void *x, void *stream);

__INFINI_C __export infiniStatus_t
infiniopDestroyPerChannelQuantI8Descriptor(infiniopPerChannelQuantI8Descriptor_t desc);

#endif
