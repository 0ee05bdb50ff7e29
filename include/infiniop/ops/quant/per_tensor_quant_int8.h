#ifndef INFINIOP_OPS_QUANT_PER_TENSOR_QUANT_INT8_H
#define INFINIOP_OPS_QUANT_PER_TENSOR_QUANT_INT8_H

#include "../../operator_descriptor.h"

#include <stdbool.h>

/**
 * x_packed = x * (1 / scale) in F32, rounded with ties away from zero, within [-127, 127]. NaN counts as 0.
 *
 * x is F16, BF16 or F32, and x_packed is I8 of the same shape; both have any strides. x_scale is one F32 in device
 * memory. With is_static it is read. Otherwise it is written: max |x| / 127, or 1 if that is 0. The descriptor of
 * x_zero is ignored, and its pointer must be NULL. An empty x changes nothing.
 */
typedef struct InfiniopDescriptor *infiniopPerTensorQuantI8Descriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreatePerTensorQuantI8Descriptor(
    infiniopHandle_t handle, infiniopPerTensorQuantI8Descriptor_t *desc_ptr, infiniopTensorDescriptor_t x_packed,
    infiniopTensorDescriptor_t x_scale, infiniopTensorDescriptor_t x_zero, infiniopTensorDescriptor_t x);

__INFINI_C __export infiniStatus_t infiniopGetPerTensorQuantI8WorkspaceSize(infiniopPerTensorQuantI8Descriptor_t desc,
                                                                            size_t *size);

__INFINI_C __export infiniStatus_t infiniopPerTensorQuantI8(infiniopPerTensorQuantI8Descriptor_t desc, void *workspace,
                                                            size_t workspace_size, void *x_packed, void *x_scale,
                                                            void *x_zero, const void *x, bool is_static, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyPerTensorQuantI8Descriptor(infiniopPerTensorQuantI8Descriptor_t desc);

#endif
