#ifndef INFINIOP_OPS_ROT_H
#define INFINIOP_OPS_ROT_H

#include "../operator_descriptor.h"

/**
 * A plane rotation in place: (x, y) = (c * x + s * y, c * y - s * x).
 *
 * x and y have rank 1, one length and any strides. c and s are one element each, in device memory, and all have one
 * dtype (F16, BF16, F32 or F64). As in BLAS, the pointer of a vector with a negative stride is its lowest address.
 */
typedef struct InfiniopDescriptor *infiniopRotDescriptor_t;

__INFINI_C __export infiniStatus_t
infiniopCreateRotDescriptor(infiniopHandle_t handle, infiniopRotDescriptor_t *desc_ptr, infiniopTensorDescriptor_t x,
                            infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t c, infiniopTensorDescriptor_t s);

__INFINI_C __export infiniStatus_t infiniopGetRotWorkspaceSize(infiniopRotDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopRot(infiniopRotDescriptor_t desc, void *workspace, size_t workspace_size,
                                               void *x, void *y, const void *c, const void *s, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyRotDescriptor(infiniopRotDescriptor_t desc);

#endif
