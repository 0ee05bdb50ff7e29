#ifndef INFINIOP_OPS_AFFINE_GRID_H
#define INFINIOP_OPS_AFFINE_GRID_H

#include "../operator_descriptor.h"

#include <stdint.h>

/**
 * The sampling grid of a batch of affine maps: output[n, h, w, r] = input[n, r, 0] * u(w, W) + input[n, r, 1] * u(h, H)
 * + input[n, r, 2]. u(i, S) is (2i + 1) / S - 1, or if align_corners is not 0 it is 2i / (S - 1) - 1, and 0 for S = 1.
 *
 * input holds the matrices and is [N, 2, 3]; output is [N, H, W, 2]. They have one dtype (F16, BF16, F32 or F64) and
 * any strides.
 */
typedef struct InfiniopDescriptor *infiniopAffineGridDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateAffineGridDescriptor(infiniopHandle_t handle,
                                                                      infiniopAffineGridDescriptor_t *desc_ptr,
                                                                      infiniopTensorDescriptor_t output_desc,
                                                                      infiniopTensorDescriptor_t input_desc,
                                                                      uint8_t align_corners);

__INFINI_C __export infiniStatus_t infiniopGetAffineGridWorkspaceSize(infiniopAffineGridDescriptor_t desc,
                                                                      size_t *size);

__INFINI_C __export infiniStatus_t infiniopAffineGrid(infiniopAffineGridDescriptor_t desc, void *workspace,
                                                      size_t workspace_size, void *output, const void *input,
                                                      void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyAffineGridDescriptor(infiniopAffineGridDescriptor_t desc);

#endif
