#ifndef INFINIOP_OPS_DEQUANTIZE_GPTQ_H
#define INFINIOP_OPS_DEQUANTIZE_GPTQ_H

#include "../operator_descriptor.h"

/**
 * out[k, n] = (code[k, n] - (zero[g, n] + 1) % 16) * scales[g, n], rounded once. g is g_idx[k], and one outside [0, G)
 * is an error. The pointer of g_idx may be NULL only if G is 1.
 *
 * out is [K, N] and scales is [G, N], both F16 or both BF16. qweight is I32 [ceil(K / 8), N] in GPTQ's layout of
 * docs/quantisation.md, zeros is I32 [G, ceil(N / 8)] with each word's columns in order, and g_idx is I32 [K]. All are
 * dense.
 */
typedef struct InfiniopDescriptor *infiniopDequantizeGPTQDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateDequantizeGPTQDescriptor(
    infiniopHandle_t handle, infiniopDequantizeGPTQDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t qweight, infiniopTensorDescriptor_t scales, infiniopTensorDescriptor_t zeros,
    infiniopTensorDescriptor_t g_idx);

__INFINI_C __export infiniStatus_t infiniopGetDequantizeGPTQWorkspaceSize(infiniopDequantizeGPTQDescriptor_t desc,
                                                                          size_t *size);

__INFINI_C __export infiniStatus_t infiniopDequantizeGPTQ(infiniopDequantizeGPTQDescriptor_t desc, void *workspace,
                                                          size_t workspace_size, void *out, const void *qweight,
                                                          const void *scales, const void *zeros, const void *g_idx,
                                                          void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyDequantizeGPTQDescriptor(infiniopDequantizeGPTQDescriptor_t desc);

#endif
