#ifndef INFINIOP_OPS_RELU6_H
#define INFINIOP_OPS_RELU6_H

#include "../operator_descriptor.h"

/**
 * y = min(max(x, 0), 6). NaN stays NaN.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: correctly rounded.
 */
typedef struct InfiniopDescriptor *infiniopRelu6Descriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateRelu6Descriptor(infiniopHandle_t handle,
                                                                 infiniopRelu6Descriptor_t *desc_ptr,
                                                                 infiniopTensorDescriptor_t y,
                                                                 infiniopTensorDescriptor_t x);

__INFINI_C __export infiniStatus_t infiniopGetRelu6WorkspaceSize(infiniopRelu6Descriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopRelu6(infiniopRelu6Descriptor_t desc, void *workspace, size_t workspace_size,
                                                 void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyRelu6Descriptor(infiniopRelu6Descriptor_t desc);

#endif
