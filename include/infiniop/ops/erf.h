#ifndef INFINIOP_OPS_ERF_H
#define INFINIOP_OPS_ERF_H

#include "../operator_descriptor.h"

/**
 * y = erf(x), the error function.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: within 3 ulp, and 1 ulp in F16 and BF16.
 */
typedef struct InfiniopDescriptor *infiniopErfDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateErfDescriptor(infiniopHandle_t handle,
                                                               infiniopErfDescriptor_t *desc_ptr,
                                                               infiniopTensorDescriptor_t y,
                                                               infiniopTensorDescriptor_t x);

__INFINI_C __export infiniStatus_t infiniopGetErfWorkspaceSize(infiniopErfDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopErf(infiniopErfDescriptor_t desc, void *workspace, size_t workspace_size,
                                               void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyErfDescriptor(infiniopErfDescriptor_t desc);

#endif
