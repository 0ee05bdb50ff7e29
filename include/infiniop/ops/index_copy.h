#ifndef INFINIOP_OPS_INDEX_COPY_H
#define INFINIOP_OPS_INDEX_COPY_H

#include "../operator_descriptor.h"

#include <stdint.h>

/**
 * output = input, and then slice index[i] of output along `dim` becomes slice i of source. Of several with one index,
 * the last wins on every device.
 *
 * output and input have one shape, and source has that shape with the length of index at `dim`, which may count from
 * the end. They have one dtype (F16, BF16, F32, F64, I32 or I64) and any strides. index is a vector of I32 or I64. A
 * negative index counts from the end, and one that is still out of range is an error. If input is output, or NULL,
 * output is updated as it stands.
 */
typedef struct InfiniopDescriptor *infiniopIndexCopyDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateIndexCopyDescriptor(
    infiniopHandle_t handle, infiniopIndexCopyDescriptor_t *desc_ptr, infiniopTensorDescriptor_t output,
    infiniopTensorDescriptor_t input, int64_t dim, infiniopTensorDescriptor_t index, infiniopTensorDescriptor_t source);

__INFINI_C __export infiniStatus_t infiniopGetIndexCopyWorkspaceSize(infiniopIndexCopyDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopIndexCopy(infiniopIndexCopyDescriptor_t desc, void *workspace,
                                                     size_t workspace_size, void *output, const void *input,
                                                     const void *index, const void *source, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyIndexCopyDescriptor(infiniopIndexCopyDescriptor_t desc);

#endif
