#ifndef INFINIOP_OPS_HARDTANH_H
#define INFINIOP_OPS_HARDTANH_H

#include "../operator_descriptor.h"

/**
 * output = min(max(input, min_val), max_val), so max_val wins if the bounds cross. A NaN input stays NaN.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: correctly rounded.
 */
typedef struct InfiniopDescriptor *infiniopHardTanhDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateHardTanhDescriptor(infiniopHandle_t handle,
                                                                    infiniopHardTanhDescriptor_t *desc_ptr,
                                                                    infiniopTensorDescriptor_t output,
                                                                    infiniopTensorDescriptor_t input, float min_val,
                                                                    float max_val);

__INFINI_C __export infiniStatus_t infiniopGetHardTanhWorkspaceSize(infiniopHardTanhDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopHardTanh(infiniopHardTanhDescriptor_t desc, void *workspace,
                                                    size_t workspace_size, void *output, const void *input,
                                                    void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyHardTanhDescriptor(infiniopHardTanhDescriptor_t desc);

#endif
