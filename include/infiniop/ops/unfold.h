#ifndef INFINIOP_OPS_UNFOLD_H
#define INFINIOP_OPS_UNFOLD_H

#include "../operator_descriptor.h"

/**
 * Lays the sliding windows of images out as columns (im2col): output[n, (c * kH + i) * kW + j, y * oW + x] = input[n,
 * c, y * sH - pH + i * dH, x * sW - pW + j * dW], bit for bit, or 0 where that lies outside input.
 *
 * input is [N, C, H, W] and output is [N, C * kH * kW, oH * oW], where o = (in + 2 * p - d * (k - 1) - 1) / s + 1 on
 * each axis. They have one dtype (F16, BF16, F32 or F64) and any strides.
 *
 * The four host arrays hold k, s, p and d, each for the height and then the width. A kernel that does not fit the
 * padded input is BAD_PARAM.
 */
typedef struct InfiniopDescriptor *infiniopUnfoldDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateUnfoldDescriptor(infiniopHandle_t handle,
                                                                  infiniopUnfoldDescriptor_t *desc_ptr,
                                                                  infiniopTensorDescriptor_t output,
                                                                  infiniopTensorDescriptor_t input,
                                                                  const int *kernel_sizes, const int *strides,
                                                                  const int *paddings, const int *dilations);

__INFINI_C __export infiniStatus_t infiniopGetUnfoldWorkspaceSize(infiniopUnfoldDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopUnfold(infiniopUnfoldDescriptor_t desc, void *workspace,
                                                  size_t workspace_size, void *output, const void *input, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyUnfoldDescriptor(infiniopUnfoldDescriptor_t desc);

#endif
