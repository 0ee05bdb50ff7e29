#ifndef INFINIOP_OPS_SCATTER_H
#define INFINIOP_OPS_SCATTER_H

#include "../operator_descriptor.h"

/**
 * output = input, and then each element of updates goes to the element of output with the same coordinates, but for the
 * one along `axis`, which indices gives. With a `reduction` of 0 it replaces that element, with 1 it is added to it,
 * and with 2 it multiplies it. Updates with one target take effect in row-major order on every device, and a 16-bit
 * result is rounded once.
 *
 * output and input have one shape, and output may be input. indices and updates have one shape, of the same rank, and
 * no larger on any axis but `axis`, which may count from the end. indices is I32 or I64, and the others have one dtype
 * (F16, BF16, F32 or F64) and any strides. A negative index counts from the end, and one that is still out of range is
 * an error.
 */
typedef struct InfiniopDescriptor *infiniopScatterDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateScatterDescriptor(
    infiniopHandle_t handle, infiniopScatterDescriptor_t *desc_ptr, infiniopTensorDescriptor_t output,
    infiniopTensorDescriptor_t input, infiniopTensorDescriptor_t indices, infiniopTensorDescriptor_t updates, int axis,
    int reduction);

__INFINI_C __export infiniStatus_t infiniopGetScatterWorkspaceSize(infiniopScatterDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopScatter(infiniopScatterDescriptor_t desc, void *workspace,
                                                   size_t workspace_size, void *output, const void *input,
                                                   const void *indices, const void *updates, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyScatterDescriptor(infiniopScatterDescriptor_t desc);

#endif
