#ifndef INFINIOP_OPS_UPSAMPLE_BILINEAR_H
#define INFINIOP_OPS_UPSAMPLE_BILINEAR_H

#include "../operator_descriptor.h"

/**
 * Resizes the last two axes by linear interpolation. Along an axis of I inputs and O outputs, output o blends the two
 * neighbours of max(0, (o + 0.5) * I / O - 0.5), or with align_corners of o * (I - 1) / (O - 1), which is 0 if O is 1.
 * These positions are exact, and there is no antialiasing.
 *
 * input is [..., H, W] and output is [..., oH, oW], larger or smaller, with none of these four 0. They have one dtype
 * (F16, BF16, F32 or F64) and any strides.
 */
typedef struct InfiniopDescriptor *infiniopUpsampleBilinearDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateUpsampleBilinearDescriptor(
    infiniopHandle_t handle, infiniopUpsampleBilinearDescriptor_t *desc_ptr, infiniopTensorDescriptor_t output,
    infiniopTensorDescriptor_t input, int align_corners);

__INFINI_C __export infiniStatus_t infiniopGetUpsampleBilinearWorkspaceSize(infiniopUpsampleBilinearDescriptor_t desc,
                                                                            size_t *size);

__INFINI_C __export infiniStatus_t infiniopUpsampleBilinear(infiniopUpsampleBilinearDescriptor_t desc, void *workspace,
                                                            size_t workspace_size, void *output, const void *input,
                                                            void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyUpsampleBilinearDescriptor(infiniopUpsampleBilinearDescriptor_t desc);

#endif
