#ifndef INFINIOP_OPS_ASINH_H
#define INFINIOP_OPS_ASINH_H

#include "../operator_descriptor.h"

/**
 * y = ln(x + sqrt(x^2 + 1)), the inverse of sinh.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: within 4 ulp, and 1 ulp in F16 and BF16.
 */
typedef struct InfiniopDescriptor *infiniopAsinhDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateAsinhDescriptor(infiniopHandle_t handle,
                                                                 infiniopAsinhDescriptor_t *desc_ptr,
                                                                 infiniopTensorDescriptor_t y,
                                                                 infiniopTensorDescriptor_t x);

__INFINI_C __export infiniStatus_t infiniopGetAsinhWorkspaceSize(infiniopAsinhDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopAsinh(infiniopAsinhDescriptor_t desc, void *workspace, size_t workspace_size,
                                                 void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyAsinhDescriptor(infiniopAsinhDescriptor_t desc);

#endif
