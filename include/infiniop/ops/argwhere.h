#ifndef INFINIOP_OPS_ARGWHERE_H
#define INFINIOP_OPS_ARGWHERE_H

#include "../operator_descriptor.h"

/**
 * The coordinates of the elements of input that are not zero, in row-major order. NaN counts, and -0 does not. input
 * has any strides, and is BOOL, an integer, F16, BF16, F32 or F64.
 *
 * `output` and `count` point to host variables. *count receives the number of such elements, and *output an array of
 * int64_t of shape [*count, rank]. That array is in HOST memory on every device, is never NULL, and belongs to the
 * caller, who releases it with C++'s delete[]. A run waits for `stream` and allocates, so a graph cannot capture it.
 *
 * From a GPU, a result over 1 MiB is copied by the CPU's threads, through 4 MiB of pinned memory, which is kept.
 */
typedef struct InfiniopDescriptor *infiniopArgwhereDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateArgwhereDescriptor(infiniopHandle_t handle,
                                                                    infiniopArgwhereDescriptor_t *desc_ptr,
                                                                    infiniopTensorDescriptor_t input_desc);

__INFINI_C __export infiniStatus_t infiniopGetArgwhereWorkspaceSize(infiniopArgwhereDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopArgwhere(infiniopArgwhereDescriptor_t desc, void *workspace,
                                                    size_t workspace_size, void **output, size_t *count,
                                                    const void *input, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyArgwhereDescriptor(infiniopArgwhereDescriptor_t desc);

#endif
