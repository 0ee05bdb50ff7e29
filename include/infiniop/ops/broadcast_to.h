#ifndef INFINIOP_OPS_BROADCAST_TO_H
#define INFINIOP_OPS_BROADCAST_TO_H

#include "../operator_descriptor.h"

/**
 * y is x, repeated along the axes that x lacks or has with extent 1, bit for bit. The shapes are aligned at their last
 * axes.
 *
 * x and y have one dtype, which may be any, and any strides.
 */
typedef struct InfiniopDescriptor *infiniopBroadcastToDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateBroadcastToDescriptor(infiniopHandle_t handle,
                                                                       infiniopBroadcastToDescriptor_t *desc_ptr,
                                                                       infiniopTensorDescriptor_t y,
                                                                       infiniopTensorDescriptor_t x);

__INFINI_C __export infiniStatus_t infiniopGetBroadcastToWorkspaceSize(infiniopBroadcastToDescriptor_t desc,
                                                                       size_t *size);

__INFINI_C __export infiniStatus_t infiniopBroadcastTo(infiniopBroadcastToDescriptor_t desc, void *workspace,
                                                       size_t workspace_size, void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyBroadcastToDescriptor(infiniopBroadcastToDescriptor_t desc);

#endif
