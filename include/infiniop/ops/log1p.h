#ifndef INFINIOP_OPS_LOG1P_H
#define INFINIOP_OPS_LOG1P_H

#include "../operator_descriptor.h"

/**
 * y = ln(1 + x), without cancellation for small x: -inf at -1, and NaN below.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: within 2 ulp, and 1 ulp in F16 and BF16.
 */
typedef struct InfiniopDescriptor *infiniopLog1pDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateLog1pDescriptor(infiniopHandle_t handle,
                                                                 infiniopLog1pDescriptor_t *desc_ptr,
                                                                 infiniopTensorDescriptor_t y,
                                                                 infiniopTensorDescriptor_t x);

__INFINI_C __export infiniStatus_t infiniopGetLog1pWorkspaceSize(infiniopLog1pDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopLog1p(infiniopLog1pDescriptor_t desc, void *workspace, size_t workspace_size,
                                                 void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyLog1pDescriptor(infiniopLog1pDescriptor_t desc);

#endif
