#ifndef INFINIOP_OPS_ADAPTIVE_AVG_POOL3D_H
#define INFINIOP_OPS_ADAPTIVE_AVG_POOL3D_H

#include "../operator_descriptor.h"

/**
 * The mean over the product of the adaptive windows of the last three axes. Along an axis of I inputs and O outputs,
 * window o runs from floor(o * I / O) up to, but not including, ceil((o + 1) * I / O).
 *
 * x is [N, C, D, H, W] and y is [N, C, oD, oH, oW], with no spatial extent of 0. They have one dtype (F16, BF16, F32 or
 * F64) and any strides. output_size is a host array that repeats oD, oH and oW.
 */
typedef struct InfiniopDescriptor *infiniopAdaptiveAvgPool3DDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateAdaptiveAvgPool3DDescriptor(
    infiniopHandle_t handle, infiniopAdaptiveAvgPool3DDescriptor_t *desc_ptr, infiniopTensorDescriptor_t y,
    infiniopTensorDescriptor_t x, size_t *output_size);

__INFINI_C __export infiniStatus_t infiniopGetAdaptiveAvgPool3DWorkspaceSize(infiniopAdaptiveAvgPool3DDescriptor_t desc,
                                                                             size_t *size);

__INFINI_C __export infiniStatus_t infiniopAdaptiveAvgPool3D(infiniopAdaptiveAvgPool3DDescriptor_t desc,
                                                             void *workspace, size_t workspace_size, void *y,
                                                             const void *x, void *stream);

__INFINI_C __export infiniStatus_t
infiniopDestroyAdaptiveAvgPool3DDescriptor(infiniopAdaptiveAvgPool3DDescriptor_t desc);

#endif
