#ifndef INFINIOP_OPS_LOG10_H
#define INFINIOP_OPS_LOG10_H

#include "../operator_descriptor.h"

/**
 * y = the base-10 logarithm of x: -inf at 0, and NaN below.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: within 3 ulp, and 1 ulp in F16 and BF16.
 */
typedef struct InfiniopDescriptor *infiniopLog10Descriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateLog10Descriptor(infiniopHandle_t handle,
                                                                 infiniopLog10Descriptor_t *desc_ptr,
                                                                 infiniopTensorDescriptor_t y,
                                                                 infiniopTensorDescriptor_t x);

__INFINI_C __export infiniStatus_t infiniopGetLog10WorkspaceSize(infiniopLog10Descriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopLog10(infiniopLog10Descriptor_t desc, void *workspace, size_t workspace_size,
                                                 void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyLog10Descriptor(infiniopLog10Descriptor_t desc);

#endif
