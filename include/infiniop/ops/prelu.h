#ifndef INFINIOP_OPS_PRELU_H
#define INFINIOP_OPS_PRELU_H

#include "../operator_descriptor.h"

/**
 * y = x where x > 0, and otherwise weight * x. A weight of 0 gives 0 for an x of -infinity too.
 *
 * y and x have one shape. weight has one element, or the shape of x, or is [C] for an x of [N, C, ...]: it then runs
 * along dimension 1, whatever the last extent is. All tensors have one dtype, and any strides.
 * Dtypes: F16, BF16, F32, F64. The output may be an input of its layout.
 * Accuracy: correctly rounded.
 */
typedef struct InfiniopDescriptor *infiniopPreluDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreatePreluDescriptor(infiniopHandle_t handle,
                                                                 infiniopPreluDescriptor_t *desc_ptr,
                                                                 infiniopTensorDescriptor_t y,
                                                                 infiniopTensorDescriptor_t x,
                                                                 infiniopTensorDescriptor_t weight);

__INFINI_C __export infiniStatus_t infiniopGetPreluWorkspaceSize(infiniopPreluDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopPrelu(infiniopPreluDescriptor_t desc, void *workspace, size_t workspace_size,
                                                 void *y, const void *x, const void *weight, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyPreluDescriptor(infiniopPreluDescriptor_t desc);

#endif
