#ifndef INFINIOP_OPS_AVG_POOL3D_H
#define INFINIOP_OPS_AVG_POOL3D_H

#include "../operator_descriptor.h"

/**
 * The means of boxes that slide along the last three axes, each as in avg_pool1d.h. The divisor is always the volume of
 * the kernel.
 *
 * x is [N, C, D, H, W] and y is [N, C, oD, oH, oW]. They have one dtype (F16, BF16, F32 or F64) and any strides.
 *
 * kernel_size, stride and padding are host arrays of three size_t, for D, H and W. A NULL stride stands for
 * kernel_size, and a NULL padding for none. A NULL kernel_size, a kernel or a stride of 0, or a kernel that is longer
 * than the padded input is BAD_PARAM.
 */
typedef struct InfiniopDescriptor *infiniopAvgPool3dDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateAvgPool3dDescriptor(infiniopHandle_t handle,
                                                                     infiniopAvgPool3dDescriptor_t *desc_ptr,
                                                                     infiniopTensorDescriptor_t y,
                                                                     infiniopTensorDescriptor_t x, void *kernel_size,
                                                                     void *stride, void *padding);

__INFINI_C __export infiniStatus_t infiniopGetAvgPool3dWorkspaceSize(infiniopAvgPool3dDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopAvgPool3d(infiniopAvgPool3dDescriptor_t desc, void *workspace,
                                                     size_t workspace_size, void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyAvgPool3dDescriptor(infiniopAvgPool3dDescriptor_t desc);

#endif
