#ifndef INFINIOP_OPS_ZERO_PADDING_H
#define INFINIOP_OPS_ZERO_PADDING_H

#include "../operator_descriptor.h"

/**
 * Zeroes the rows of a packed batch that no sequence owns: those before cu_seqlens[0], and those from cu_seqlens[N] on.
 * Operators on packed batches leave them unwritten.
 *
 * y is [T, ...], dense and of any dtype. cu_seqlens is [N + 1], of any integer dtype.
 */
typedef struct InfiniopDescriptor *infiniopZeroPaddingDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateZeroPaddingDescriptor(infiniopHandle_t handle,
                                                                       infiniopZeroPaddingDescriptor_t *desc_ptr,
                                                                       infiniopTensorDescriptor_t y,
                                                                       infiniopTensorDescriptor_t cu_seqlens);

__INFINI_C __export infiniStatus_t infiniopZeroPadding(infiniopZeroPaddingDescriptor_t desc, void *y,
                                                       const void *cu_seqlens, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyZeroPaddingDescriptor(infiniopZeroPaddingDescriptor_t desc);

#endif
