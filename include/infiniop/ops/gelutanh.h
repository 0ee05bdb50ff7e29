#ifndef INFINIOP_OPS_GELUTANH_H
#define INFINIOP_OPS_GELUTANH_H

#include "../operator_descriptor.h"

/**
 * y = x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))), which is -0 at -infinity.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: within 4 ulp, and 1 ulp in F16 and BF16. For negative x, F32 and F64 add 8 ulp for each unit of the
 * argument of tanh.
 */
typedef struct InfiniopDescriptor *infiniopGeluTanhDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateGeluTanhDescriptor(infiniopHandle_t handle,
                                                                    infiniopGeluTanhDescriptor_t *desc_ptr,
                                                                    infiniopTensorDescriptor_t y,
                                                                    infiniopTensorDescriptor_t x);

__INFINI_C __export infiniStatus_t infiniopGetGeluTanhWorkspaceSize(infiniopGeluTanhDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopGeluTanh(infiniopGeluTanhDescriptor_t desc, void *workspace,
                                                    size_t workspace_size, void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyGeluTanhDescriptor(infiniopGeluTanhDescriptor_t desc);

#endif
