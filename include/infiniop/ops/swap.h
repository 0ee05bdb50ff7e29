#ifndef INFINIOP_OPS_SWAP_H
#define INFINIOP_OPS_SWAP_H

#include "../operator_descriptor.h"

/**
 * Exchanges x and y, bit for bit.
 *
 * x and y have rank 1, one length and any strides. They have one dtype (F16, BF16, F32 or F64), and do not overlap.
 */
typedef struct InfiniopDescriptor *infiniopSwapDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateSwapDescriptor(infiniopHandle_t handle,
                                                                infiniopSwapDescriptor_t *desc_ptr,
                                                                infiniopTensorDescriptor_t x,
                                                                infiniopTensorDescriptor_t y);

__INFINI_C __export infiniStatus_t infiniopGetSwapWorkspaceSize(infiniopSwapDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopSwap(infiniopSwapDescriptor_t desc, void *workspace, size_t workspace_size,
                                                void *x, void *y, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroySwapDescriptor(infiniopSwapDescriptor_t desc);

#endif
