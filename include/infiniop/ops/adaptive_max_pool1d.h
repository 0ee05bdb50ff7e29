#ifndef INFINIOP_OPS_ADAPTIVE_MAX_POOL1D_H
#define INFINIOP_OPS_ADAPTIVE_MAX_POOL1D_H

#include "../operator_descriptor.h"

/**
 * The maximum of each adaptive window on the last axis, or NaN if it holds one. Along an axis of I inputs and O
 * outputs, window o runs from floor(o * I / O) up to, but not including, ceil((o + 1) * I / O).
 *
 * x is [N, C, I] or [N, I], and y is the same with O = output_size; I and O are above 0. They have one dtype (F16,
 * BF16, F32 or F64) and any strides.
 */
typedef struct InfiniopDescriptor *infiniopAdaptiveMaxPool1dDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateAdaptiveMaxPool1dDescriptor(
    infiniopHandle_t handle, infiniopAdaptiveMaxPool1dDescriptor_t *desc, infiniopTensorDescriptor_t y_desc,
    infiniopTensorDescriptor_t x_desc, size_t output_size);

__INFINI_C __export infiniStatus_t infiniopGetAdaptiveMaxPool1dWorkspaceSize(infiniopAdaptiveMaxPool1dDescriptor_t desc,
                                                                             size_t *size);

__INFINI_C __export infiniStatus_t infiniopAdaptiveMaxPool1d(infiniopAdaptiveMaxPool1dDescriptor_t desc,
                                                             void *workspace, size_t workspace_size, void *y,
                                                             const void *x, void *stream);

__INFINI_C __export infiniStatus_t
infiniopDestroyAdaptiveMaxPool1dDescriptor(infiniopAdaptiveMaxPool1dDescriptor_t desc);

#endif
