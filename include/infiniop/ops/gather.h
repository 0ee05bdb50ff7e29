#ifndef INFINIOP_OPS_GATHER_H
#define INFINIOP_OPS_GATHER_H

#include "../operator_descriptor.h"

/**
 * y[c] is the element of x at c with its coordinate on `axis` replaced by indices[c], bit for bit. The axis may count
 * from the end. An index that is negative or beyond the axis is an error.
 *
 * indices is I32 or I64, and broadcasts to y. So [K, 1] for a matrix and axis 0 selects K rows, as index_select does.
 * y has the rank of x, and on the other axes no greater extents. They have one dtype, which may be any up to 8 bytes
 * wide. All take any strides.
 */
typedef struct InfiniopDescriptor *infiniopGatherDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateGatherDescriptor(infiniopHandle_t handle,
                                                                  infiniopGatherDescriptor_t *desc_ptr,
                                                                  infiniopTensorDescriptor_t y,
                                                                  infiniopTensorDescriptor_t x,
                                                                  infiniopTensorDescriptor_t indices, int axis);

__INFINI_C __export infiniStatus_t infiniopGetGatherWorkspaceSize(infiniopGatherDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopGather(infiniopGatherDescriptor_t desc, void *workspace,
                                                  size_t workspace_size, void *y, const void *x, const void *indices,
                                                  void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyGatherDescriptor(infiniopGatherDescriptor_t desc);

#endif
