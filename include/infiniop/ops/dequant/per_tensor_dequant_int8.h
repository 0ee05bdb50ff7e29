#ifndef INFINIOP_OPS_DEQUANT_PER_TENSOR_DEQUANT_INT8_H
#define INFINIOP_OPS_DEQUANT_PER_TENSOR_DEQUANT_INT8_H

#include "../../operator_descriptor.h"

/**
 * x = x_packed * x_scale, rounded once. The tensors are those of PerTensorQuantI8.
 */
typedef struct InfiniopDescriptor *infiniopPerTensorDequantI8Descriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreatePerTensorDequantI8Descriptor(
    infiniopHandle_t handle, infiniopPerTensorDequantI8Descriptor_t *desc_ptr, infiniopTensorDescriptor_t x,
    infiniopTensorDescriptor_t x_packed, infiniopTensorDescriptor_t x_scale, infiniopTensorDescriptor_t x_zero);

__INFINI_C __export infiniStatus_t
infiniopGetPerTensorDequantI8WorkspaceSize(infiniopPerTensorDequantI8Descriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopPerTensorDequantI8(infiniopPerTensorDequantI8Descriptor_t desc,
                                                              void *workspace, size_t workspace_size, void *x,
                                                              const void *x_packed, const void *x_scale,
                                                              const void *x_zero, void *stream);

__INFINI_C __export infiniStatus_t
infiniopDestroyPerTensorDequantI8Descriptor(infiniopPerTensorDequantI8Descriptor_t desc);

#endif
