#ifndef INFINIOP_OPS_PIXEL_SHUFFLE_H
#define INFINIOP_OPS_PIXEL_SHUFFLE_H

#include "../operator_descriptor.h"

/**
 * Moves channels into space: y[n, c, h * r + i, w * r + j] = x[n, (c * r + i) * r + j, h, w], bit for bit, where r is
 * upscale_factor and 1 or more.
 *
 * x is [N, C * r * r, H, W] and y is [N, C, H * r, W * r]. They have one dtype (F16, BF16, F32 or F64) and any strides.
 */
typedef struct InfiniopDescriptor *infiniopPixelShuffleDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreatePixelShuffleDescriptor(infiniopHandle_t handle,
                                                                        infiniopPixelShuffleDescriptor_t *desc_ptr,
                                                                        infiniopTensorDescriptor_t y,
                                                                        infiniopTensorDescriptor_t x,
                                                                        int upscale_factor);

__INFINI_C __export infiniStatus_t infiniopGetPixelShuffleWorkspaceSize(infiniopPixelShuffleDescriptor_t desc,
                                                                        size_t *size);

__INFINI_C __export infiniStatus_t infiniopPixelShuffle(infiniopPixelShuffleDescriptor_t desc, void *workspace,
                                                        size_t workspace_size, void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyPixelShuffleDescriptor(infiniopPixelShuffleDescriptor_t desc);

#endif
