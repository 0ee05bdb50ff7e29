#ifndef INFINIOP_OPS_BLOCK_DIAG_H
#define INFINIOP_OPS_BLOCK_DIAG_H

#include "../operator_descriptor.h"

/**
 * Places the matrices x[0] to x[num_inputs - 1] along the diagonal of y, bit for bit, and sets the rest of y to 0.
 *
 * There is at least one. Each has rank 2, and y is [the sum of their rows, the sum of their columns]. All have one
 * dtype (F16, BF16, F32 or F64) and any strides. In both functions x is a host array, which is read only during the
 * call.
 */
typedef struct InfiniopDescriptor *infiniopBlockDiagDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateBlockDiagDescriptor(infiniopHandle_t handle,
                                                                     infiniopBlockDiagDescriptor_t *desc_ptr,
                                                                     infiniopTensorDescriptor_t y,
                                                                     infiniopTensorDescriptor_t *x, size_t num_inputs);

__INFINI_C __export infiniStatus_t infiniopGetBlockDiagWorkspaceSize(infiniopBlockDiagDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopBlockDiag(infiniopBlockDiagDescriptor_t desc, void *workspace,
                                                     size_t workspace_size, void *y, const void **x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyBlockDiagDescriptor(infiniopBlockDiagDescriptor_t desc);

#endif
