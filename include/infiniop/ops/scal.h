#ifndef INFINIOP_OPS_SCAL_H
#define INFINIOP_OPS_SCAL_H

#include "../operator_descriptor.h"

/**
 * x = alpha * x, in place. An alpha of 0 multiplies like any other, so NaN stays NaN.
 *
 * x has rank 1 and any stride, and alpha is one element in device memory; both have one dtype (F16, BF16, F32 or F64).
 */
typedef struct InfiniopDescriptor *infiniopScalDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateScalDescriptor(infiniopHandle_t handle,
                                                                infiniopScalDescriptor_t *desc_ptr,
                                                                infiniopTensorDescriptor_t alpha,
                                                                infiniopTensorDescriptor_t x);

__INFINI_C __export infiniStatus_t infiniopGetScalWorkspaceSize(infiniopScalDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopScal(infiniopScalDescriptor_t desc, void *workspace, size_t workspace_size,
                                                const void *alpha, void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyScalDescriptor(infiniopScalDescriptor_t desc);

#endif
