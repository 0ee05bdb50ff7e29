#ifndef INFINIOP_OPS_SUB_H
#define INFINIOP_OPS_SUB_H

#include "../operator_descriptor.h"

/**
 * c = a - b
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64, and I32 and I64, which wrap. The output may be an input.
 */
typedef struct InfiniopDescriptor *infiniopSubDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateSubDescriptor(infiniopHandle_t handle,
                                                               infiniopSubDescriptor_t *desc_ptr,
                                                               infiniopTensorDescriptor_t c,
                                                               infiniopTensorDescriptor_t a,
                                                               infiniopTensorDescriptor_t b);

__INFINI_C __export infiniStatus_t infiniopGetSubWorkspaceSize(infiniopSubDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopSub(infiniopSubDescriptor_t desc, void *workspace, size_t workspace_size,
                                               void *c, const void *a, const void *b, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroySubDescriptor(infiniopSubDescriptor_t desc);

#endif
