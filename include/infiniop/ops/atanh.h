#ifndef INFINIOP_OPS_ATANH_H
#define INFINIOP_OPS_ATANH_H

#include "../operator_descriptor.h"

/**
 * y = ln((1 + a) / (1 - a)) / 2, the inverse of tanh: infinite at -1 and 1, and NaN beyond.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: within 4 ulp, and 1 ulp in F16 and BF16.
 */
typedef struct InfiniopDescriptor *infiniopAtanhDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateAtanhDescriptor(infiniopHandle_t handle,
                                                                 infiniopAtanhDescriptor_t *desc_ptr,
                                                                 infiniopTensorDescriptor_t y,
                                                                 infiniopTensorDescriptor_t a);

__INFINI_C __export infiniStatus_t infiniopGetAtanhWorkspaceSize(infiniopAtanhDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopAtanh(infiniopAtanhDescriptor_t desc, void *workspace, size_t workspace_size,
                                                 void *y, const void *a, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyAtanhDescriptor(infiniopAtanhDescriptor_t desc);

#endif
