#ifndef INFINIOP_OPS_ASUM_H
#define INFINIOP_OPS_ASUM_H

#include "../operator_descriptor.h"

/**
 * result = sum(|x|), which is 0 for an empty x.
 *
 * x has rank 1 and any stride, and result has one element; both have one dtype (F16, BF16, F32 or F64).
 */
typedef struct InfiniopDescriptor *infiniopAsumDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateAsumDescriptor(infiniopHandle_t handle,
                                                                infiniopAsumDescriptor_t *desc_ptr,
                                                                infiniopTensorDescriptor_t x,
                                                                infiniopTensorDescriptor_t result);

__INFINI_C __export infiniStatus_t infiniopGetAsumWorkspaceSize(infiniopAsumDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopAsum(infiniopAsumDescriptor_t desc, void *workspace, size_t workspace_size,
                                                const void *x, void *result, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyAsumDescriptor(infiniopAsumDescriptor_t desc);

#endif
