#ifndef INFINIOP_OPS_FLIPUD_H
#define INFINIOP_OPS_FLIPUD_H

#include "../operator_descriptor.h"

/**
 * output[i, ...] = input[L - 1 - i, ...], where L is the first extent, bit for bit.
 *
 * They have one shape of rank 1 or more, one dtype, which may be any, and any strides. They must not overlap.
 */
typedef struct InfiniopDescriptor *infiniopFlipudDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateFlipudDescriptor(infiniopHandle_t handle,
                                                                  infiniopFlipudDescriptor_t *desc_ptr,
                                                                  infiniopTensorDescriptor_t output,
                                                                  infiniopTensorDescriptor_t input);

__INFINI_C __export infiniStatus_t infiniopGetFlipudWorkspaceSize(infiniopFlipudDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopFlipud(infiniopFlipudDescriptor_t desc, void *workspace,
                                                  size_t workspace_size, void *output, const void *input, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyFlipudDescriptor(infiniopFlipudDescriptor_t desc);

#endif
