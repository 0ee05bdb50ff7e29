#ifndef INFINIOP_OPS_FMIN_H
#define INFINIOP_OPS_FMIN_H

#include "../operator_descriptor.h"

/**
 * c = the smaller of a and b. If only one of them is NaN, the result is the other.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64, I32, I64. The output may be an input.
 */
typedef struct InfiniopDescriptor *infiniopFminDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateFminDescriptor(infiniopHandle_t handle,
                                                                infiniopFminDescriptor_t *desc_ptr,
                                                                infiniopTensorDescriptor_t c,
                                                                infiniopTensorDescriptor_t a,
                                                                infiniopTensorDescriptor_t b);

__INFINI_C __export infiniStatus_t infiniopGetFminWorkspaceSize(infiniopFminDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopFmin(infiniopFminDescriptor_t desc, void *workspace, size_t workspace_size,
                                                void *c, const void *a, const void *b, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyFminDescriptor(infiniopFminDescriptor_t desc);

#endif
