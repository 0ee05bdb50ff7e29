#ifndef INFINIOP_OPS_ADAPTIVE_AVG_POOL1D_H
#define INFINIOP_OPS_ADAPTIVE_AVG_POOL1D_H

#include "../operator_descriptor.h"

/**
 * The mean of each adaptive window on the last axis. Along an axis of I inputs and O outputs, window o runs from
 * floor(o * I / O) up to, but not including, ceil((o + 1) * I / O).
 *
 * input is [..., I] and output is [..., O], of rank 2 or more, with I and O above 0. They have one dtype (F16, BF16,
 * F32 or F64) and any strides.
 */
typedef struct InfiniopDescriptor *infiniopAdaptiveAvgPool1dDescriptor_t;

__INFINI_C __export infiniStatus_t
infiniopCreateAdaptiveAvgPool1dDescriptor(infiniopHandle_t handle, infiniopAdaptiveAvgPool1dDescriptor_t *desc_ptr,
                                          infiniopTensorDescriptor_t out_desc, infiniopTensorDescriptor_t input_desc);

__INFINI_C __export infiniStatus_t infiniopGetAdaptiveAvgPool1dWorkspaceSize(infiniopAdaptiveAvgPool1dDescriptor_t desc,
                                                                             size_t *size);

__INFINI_C __export infiniStatus_t infiniopAdaptiveAvgPool1d(infiniopAdaptiveAvgPool1dDescriptor_t desc,
                                                             void *workspace, size_t workspace_size, void *output,
                                                             const void *input, void *stream);

__INFINI_C __export infiniStatus_t
infiniopDestroyAdaptiveAvgPool1dDescriptor(infiniopAdaptiveAvgPool1dDescriptor_t desc);

#endif
