#ifndef INFINIOP_OPS_TAKE_H
#define INFINIOP_OPS_TAKE_H

#include "../operator_descriptor.h"

/**
 * output[...] is element number indices[...] of input, counting in the row-major order of its shape, bit for bit. A
 * negative index counts from the end, and one that is still out of range is an error.
 *
 * indices is I32 or I64, and has the shape of output. input and output have one dtype, which may be any up to 8 bytes
 * wide. All have any rank and any strides.
 */
typedef struct InfiniopDescriptor *infiniopTakeDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateTakeDescriptor(infiniopHandle_t handle,
                                                                infiniopTakeDescriptor_t *desc_ptr,
                                                                infiniopTensorDescriptor_t output,
                                                                infiniopTensorDescriptor_t input,
                                                                infiniopTensorDescriptor_t indices);

__INFINI_C __export infiniStatus_t infiniopGetTakeWorkspaceSize(infiniopTakeDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopTake(infiniopTakeDescriptor_t desc, void *workspace, size_t workspace_size,
                                                void *output, const void *input, const void *indices, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyTakeDescriptor(infiniopTakeDescriptor_t desc);

#endif
