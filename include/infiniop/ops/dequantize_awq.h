#ifndef INFINIOP_OPS_DEQUANTIZE_AWQ_H
#define INFINIOP_OPS_DEQUANTIZE_AWQ_H

#include "../operator_descriptor.h"

/**
 * out[k, n] = (code[k, n] - zero[g, n]) * scales[g, n] with g = k / (K / G), rounded once.
 *
 * out is [K, N] and scales is [G, N], both F16 or both BF16. qweight is I32 [K, N / 8] and zeros is I32 [G, N / 8],
 * both in AWQ's layout of docs/quantisation.md. All are dense, and G divides K.
 */
typedef struct InfiniopDescriptor *infiniopDequantizeAWQDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateDequantizeAWQDescriptor(
    infiniopHandle_t handle, infiniopDequantizeAWQDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t qweight, infiniopTensorDescriptor_t scales, infiniopTensorDescriptor_t zeros);

__INFINI_C __export infiniStatus_t infiniopGetDequantizeAWQWorkspaceSize(infiniopDequantizeAWQDescriptor_t desc,
                                                                         size_t *size);

__INFINI_C __export infiniStatus_t infiniopDequantizeAWQ(infiniopDequantizeAWQDescriptor_t desc, void *workspace,
                                                         size_t workspace_size, void *out, const void *qweight,
                                                         const void *scales, const void *zeros, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyDequantizeAWQDescriptor(infiniopDequantizeAWQDescriptor_t desc);

#endif
