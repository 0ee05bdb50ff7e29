#ifndef INFINIOP_OPS_ZEROS_H
#define INFINIOP_OPS_ZEROS_H

#include "../operator_descriptor.h"

/**
 * y = 0, for any strides of y. Its padding is left alone.
 *
 * x is never read, and may be NULL; if it is described, it has the shape and dtype of y.
 * Dtypes: all but the complex ones.
 */
typedef struct InfiniopDescriptor *infiniopZerosDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateZerosDescriptor(infiniopHandle_t handle,
                                                                 infiniopZerosDescriptor_t *desc_ptr,
                                                                 infiniopTensorDescriptor_t y,
                                                                 infiniopTensorDescriptor_t x);

__INFINI_C __export infiniStatus_t infiniopGetZerosWorkspaceSize(infiniopZerosDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopZeros(infiniopZerosDescriptor_t desc, void *workspace, size_t workspace_size,
                                                 void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyZerosDescriptor(infiniopZerosDescriptor_t desc);

#endif
