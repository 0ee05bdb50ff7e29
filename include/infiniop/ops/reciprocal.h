#ifndef INFINIOP_OPS_RECIPROCAL_H
#define INFINIOP_OPS_RECIPROCAL_H

#include "../operator_descriptor.h"

/**
 * y = 1 / x
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: correctly rounded.
 */
typedef struct InfiniopDescriptor *infiniopReciprocalDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateReciprocalDescriptor(infiniopHandle_t handle,
                                                                      infiniopReciprocalDescriptor_t *desc_ptr,
                                                                      infiniopTensorDescriptor_t y,
                                                                      infiniopTensorDescriptor_t x);

__INFINI_C __export infiniStatus_t infiniopGetReciprocalWorkspaceSize(infiniopReciprocalDescriptor_t desc,
                                                                      size_t *size);

__INFINI_C __export infiniStatus_t infiniopReciprocal(infiniopReciprocalDescriptor_t desc, void *workspace,
                                                      size_t workspace_size, void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyReciprocalDescriptor(infiniopReciprocalDescriptor_t desc);

#endif
