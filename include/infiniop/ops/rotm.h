#ifndef INFINIOP_OPS_ROTM_H
#define INFINIOP_OPS_ROTM_H

#include "../operator_descriptor.h"

/**
 * A modified plane rotation in place: (x, y) = (h11 * x + h12 * y, h21 * x + h22 * y).
 *
 * param is [flag, h11, h21, h12, h22], dense and in device memory. A flag of 0 implies h11 = h22 = 1, and a positive
 * one h21 = -1 and h12 = 1; implied entries are ignored. A flag of -2 leaves x and y as they are, and any other
 * negative one uses all four.
 *
 * x and y have rank 1, one length and any strides. All tensors have one dtype (F16, BF16, F32 or F64). As in BLAS, the
 * pointer of a vector with a negative stride is its lowest address.
 */
typedef struct InfiniopDescriptor *infiniopRotmDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateRotmDescriptor(infiniopHandle_t handle,
                                                                infiniopRotmDescriptor_t *desc_ptr,
                                                                infiniopTensorDescriptor_t x,
                                                                infiniopTensorDescriptor_t y,
                                                                infiniopTensorDescriptor_t param);

__INFINI_C __export infiniStatus_t infiniopGetRotmWorkspaceSize(infiniopRotmDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopRotm(infiniopRotmDescriptor_t desc, void *workspace, size_t workspace_size,
                                                void *x, void *y, const void *param, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyRotmDescriptor(infiniopRotmDescriptor_t desc);

#endif
