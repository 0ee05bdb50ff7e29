#ifndef INFINIOP_OPS_RESIZE_H
#define INFINIOP_OPS_RESIZE_H

#include "../operator_descriptor.h"

/**
 * Resizes the one to three spatial axes of x, which is [N, C, in...], into y, which is [N, C, out...]. They have one
 * dtype (F16, BF16, F32 or F64; for the nearest modes also any integer) and any strides, and no spatial extent of 0.
 *
 * With r = in / out, output o of an axis has the position p = (o + 0.5) * r - 0.5, and `mode` is one of
 *
 *     "nearest"        input floor(o * r), found in F32
 *     "nearest-exact"  input floor((o + 0.5) * r), found in F32
 *     "linear"         between the two inputs around p; an axis that keeps its extent is copied
 *     "cubic"          the cubic convolution of the four around p, with a = -0.75
 *     "area"           the mean of an adaptive window, as in pool.h
 *
 * Beyond its ends an axis repeats them. For "linear" and "cubic", align_corners makes p = o * (in - 1) / (out - 1).
 *
 * `scales` is NULL, or a host array with a factor for each spatial axis, for which out = trunc(in * factor). Then r is
 * 1 / factor, as in PyTorch.
 */
typedef struct InfiniopDescriptor *infiniopResizeDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateResizeDescriptor(infiniopHandle_t handle,
                                                                  infiniopResizeDescriptor_t *desc_ptr,
                                                                  infiniopTensorDescriptor_t y,
                                                                  infiniopTensorDescriptor_t x, const char *mode,
                                                                  const double *scales, int align_corners);

__INFINI_C __export infiniStatus_t infiniopGetResizeWorkspaceSize(infiniopResizeDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopResize(infiniopResizeDescriptor_t desc, void *workspace,
                                                  size_t workspace_size, void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyResizeDescriptor(infiniopResizeDescriptor_t desc);

#endif
