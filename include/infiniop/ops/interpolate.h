#ifndef INFINIOP_OPS_INTERPOLATE_H
#define INFINIOP_OPS_INTERPOLATE_H

#include "../operator_descriptor.h"

/**
 * Resizes the one to three spatial axes of x, which is [N, C, in...], into y, which is [N, C, out...]. They have one
 * dtype (F16, BF16, F32 or F64) and any strides, and no spatial extent of 0.
 *
 * mode is "nearest" as in upsample_nearest.h, "area" as in adaptive_avg_pool3d.h, or for one, two and three axes
 * "linear", "bilinear" and "trilinear" as in upsample_bilinear.h. Only those three use align_corners. Any other mode is
 * BAD_PARAM; resize.h has more.
 *
 * Exactly one of size and scale_factor is not NULL. size is a host array of int64_t that repeats y's spatial extents.
 * scale_factor points to one double, and each of those extents must be trunc(in * scale_factor). It then takes the
 * place of O / I in the positions of nearest, and of the linear modes without align_corners, as in PyTorch. The linear
 * modes copy an axis that keeps its extent.
 */
typedef struct InfiniopDescriptor *infiniopInterpolateDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateInterpolateDescriptor(
    infiniopHandle_t handle, infiniopInterpolateDescriptor_t *desc_ptr, infiniopTensorDescriptor_t y,
    infiniopTensorDescriptor_t x, const char *mode, void *size, void *scale_factor, int align_corners);

__INFINI_C __export infiniStatus_t infiniopGetInterpolateWorkspaceSize(infiniopInterpolateDescriptor_t desc,
                                                                       size_t *size);

__INFINI_C __export infiniStatus_t infiniopInterpolate(infiniopInterpolateDescriptor_t desc, void *workspace,
                                                       size_t workspace_size, void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyInterpolateDescriptor(infiniopInterpolateDescriptor_t desc);

#endif
