#ifndef INFINIOP_OPS_PACKED_LINEAR_H
#define INFINIOP_OPS_PACKED_LINEAR_H

#include "pack_weights.h"

/**
 * y = x @ W^T + bias, where W [N, K] are the weights that PackWeights has written to `packed`.
 *
 * x is [M, K], y is [M, N] and the optional bias is [N], of one dtype and any strides: F16, BF16 or F32. `layout` is
 * what infiniopGetPackedLayout gave for those weights.
 *
 * x is never quantised. Sums are in F32, and a weight may be rounded to the dtype of x first.
 */
typedef struct InfiniopDescriptor *infiniopPackedLinearDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreatePackedLinearDescriptor(
    infiniopHandle_t handle, infiniopPackedLinearDescriptor_t *desc_ptr, infiniopTensorDescriptor_t y,
    infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t packed, infiniopTensorDescriptor_t bias,
    const infiniopPackedLayout_t *layout);

__INFINI_C __export infiniStatus_t infiniopGetPackedLinearWorkspaceSize(infiniopPackedLinearDescriptor_t desc,
                                                                        size_t *size);

__INFINI_C __export infiniStatus_t infiniopPackedLinear(infiniopPackedLinearDescriptor_t desc, void *workspace,
                                                        size_t workspace_size, void *y, const void *x,
                                                        const void *packed, const void *bias, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyPackedLinearDescriptor(infiniopPackedLinearDescriptor_t desc);

#endif
