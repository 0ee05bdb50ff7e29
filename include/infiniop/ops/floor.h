#ifndef INFINIOP_OPS_FLOOR_H
#define INFINIOP_OPS_FLOOR_H

#include "../operator_descriptor.h"

/**
 * output = the largest whole number that does not exceed input. Integers are copied.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64, I8 to I64, U8 to U64. The output may be an input.
 * Accuracy: correctly rounded.
 */
typedef struct InfiniopDescriptor *infiniopFloorDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateFloorDescriptor(infiniopHandle_t handle,
                                                                 infiniopFloorDescriptor_t *desc_ptr,
                                                                 infiniopTensorDescriptor_t output,
                                                                 infiniopTensorDescriptor_t input);

__INFINI_C __export infiniStatus_t infiniopGetFloorWorkspaceSize(infiniopFloorDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopFloor(infiniopFloorDescriptor_t desc, void *workspace, size_t workspace_size,
                                                 void *output, const void *input, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyFloorDescriptor(infiniopFloorDescriptor_t desc);

#endif
