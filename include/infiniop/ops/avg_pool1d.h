#ifndef INFINIOP_OPS_AVG_POOL1D_H
#define INFINIOP_OPS_AVG_POOL1D_H

#include "../operator_descriptor.h"

/**
 * The means of windows of kernel_size elements, stride apart, along the last axis, which has padding zeros at each end.
 * Those count, so the divisor is always kernel_size. A stride of 0 stands for kernel_size.
 *
 * input is [N, C, L] and output is [N, C, (L + 2 * padding - kernel_size) / stride + 1]. They have one dtype (F16,
 * BF16, F32 or F64) and any strides. A kernel of 0, or one that is longer than the padded input, is BAD_PARAM.
 */
typedef struct InfiniopDescriptor *infiniopAvgPool1dDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateAvgPool1dDescriptor(infiniopHandle_t handle,
                                                                     infiniopAvgPool1dDescriptor_t *desc_ptr,
                                                                     infiniopTensorDescriptor_t output,
                                                                     infiniopTensorDescriptor_t input,
                                                                     size_t kernel_size, size_t stride, size_t padding);

__INFINI_C __export infiniStatus_t infiniopGetAvgPool1dWorkspaceSize(infiniopAvgPool1dDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopAvgPool1d(infiniopAvgPool1dDescriptor_t desc, void *workspace,
                                                     size_t workspace_size, void *output, const void *input,
                                                     void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyAvgPool1dDescriptor(infiniopAvgPool1dDescriptor_t desc);

#endif
