#ifndef INFINIOP_OPS_FMOD_H
#define INFINIOP_OPS_FMOD_H

#include "../operator_descriptor.h"

/**
 * c = a - b * trunc(a / b), as C's fmod: it has the sign of a, and is NaN if b is 0 or a is infinite.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: correctly rounded.
 */
typedef struct InfiniopDescriptor *infiniopFmodDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateFmodDescriptor(infiniopHandle_t handle,
                                                                infiniopFmodDescriptor_t *desc_ptr,
                                                                infiniopTensorDescriptor_t c,
                                                                infiniopTensorDescriptor_t a,
                                                                infiniopTensorDescriptor_t b);

__INFINI_C __export infiniStatus_t infiniopGetFmodWorkspaceSize(infiniopFmodDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopFmod(infiniopFmodDescriptor_t desc, void *workspace, size_t workspace_size,
                                                void *c, const void *a, const void *b, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyFmodDescriptor(infiniopFmodDescriptor_t desc);

#endif
