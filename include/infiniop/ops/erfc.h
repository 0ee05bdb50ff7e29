#ifndef INFINIOP_OPS_ERFC_H
#define INFINIOP_OPS_ERFC_H

#include "../operator_descriptor.h"

/**
 * y = 1 - erf(x), without cancellation for large x.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: within 8 ulp, and 1 ulp in F16 and BF16.
 */
typedef struct InfiniopDescriptor *infiniopErfcDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateErfcDescriptor(infiniopHandle_t handle,
                                                                infiniopErfcDescriptor_t *desc_ptr,
                                                                infiniopTensorDescriptor_t y,
                                                                infiniopTensorDescriptor_t x);

__INFINI_C __export infiniStatus_t infiniopGetErfcWorkspaceSize(infiniopErfcDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopErfc(infiniopErfcDescriptor_t desc, void *workspace, size_t workspace_size,
                                                void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyErfcDescriptor(infiniopErfcDescriptor_t desc);

#endif
