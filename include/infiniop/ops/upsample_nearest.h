#ifndef INFINIOP_OPS_UPSAMPLE_NEAREST_H
#define INFINIOP_OPS_UPSAMPLE_NEAREST_H

#include "../operator_descriptor.h"

/**
 * Resizes by repeating or skipping elements, which are copied bit for bit. Along an axis of I inputs and O outputs,
 * output o is input min(floor(o * (I / O)), I - 1), computed in F32.
 *
 * input is [H, W], [N, C, W] or [N, C, H, W]. output differs from it only in H and W, which are above 0 in both. They
 * have one dtype (F16, BF16, F32, F64 or any integer) and any strides.
 */
typedef struct InfiniopDescriptor *infiniopUpsampleNearestDescriptor_t;

__INFINI_C __export infiniStatus_t
infiniopCreateUpsampleNearestDescriptor(infiniopHandle_t handle, infiniopUpsampleNearestDescriptor_t *desc_ptr,
                                        infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input);

__INFINI_C __export infiniStatus_t infiniopGetUpsampleNearestWorkspaceSize(infiniopUpsampleNearestDescriptor_t desc,
                                                                           size_t *size);

__INFINI_C __export infiniStatus_t infiniopUpsampleNearest(infiniopUpsampleNearestDescriptor_t desc, void *workspace,
                                                           size_t workspace_size, void *output, const void *input,
                                                           void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyUpsampleNearestDescriptor(infiniopUpsampleNearestDescriptor_t desc);

#endif
