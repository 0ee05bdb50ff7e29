#ifndef INFINIOP_OPS_ERFINV_H
#define INFINIOP_OPS_ERFINV_H

#include "../operator_descriptor.h"

/**
 * y = the value whose error function is x: infinite at -1 and 1, and NaN beyond.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: within 8 ulp, and 1 ulp in F16 and BF16.
 */
typedef struct InfiniopDescriptor *infiniopErfinvDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateErfinvDescriptor(infiniopHandle_t handle,
                                                                  infiniopErfinvDescriptor_t *desc_ptr,
                                                                  infiniopTensorDescriptor_t y,
                                                                  infiniopTensorDescriptor_t x);

__INFINI_C __export infiniStatus_t infiniopGetErfinvWorkspaceSize(infiniopErfinvDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopErfinv(infiniopErfinvDescriptor_t desc, void *workspace,
                                                  size_t workspace_size, void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyErfinvDescriptor(infiniopErfinvDescriptor_t desc);

#endif
