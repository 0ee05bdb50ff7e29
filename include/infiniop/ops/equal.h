#ifndef INFINIOP_OPS_EQUAL_H
#define INFINIOP_OPS_EQUAL_H

#include "../operator_descriptor.h"

/**
 * c = 1 where a == b, and otherwise 0. Values are compared, not bits: 0 equals -0, and NaN equals nothing.
 *
 * All tensors have one shape, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: a and b are both F16, BF16, F32, F64, I32 or I64; c is BOOL, U8 or I8.
 */
typedef struct InfiniopDescriptor *infiniopEqualDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateEqualDescriptor(infiniopHandle_t handle,
                                                                 infiniopEqualDescriptor_t *desc_ptr,
                                                                 infiniopTensorDescriptor_t c,
                                                                 infiniopTensorDescriptor_t a,
                                                                 infiniopTensorDescriptor_t b);

__INFINI_C __export infiniStatus_t infiniopGetEqualWorkspaceSize(infiniopEqualDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopEqual(infiniopEqualDescriptor_t desc, void *workspace, size_t workspace_size,
                                                 void *c, const void *a, const void *b, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyEqualDescriptor(infiniopEqualDescriptor_t desc);

#endif
