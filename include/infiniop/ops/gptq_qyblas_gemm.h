#ifndef INFINIOP_OPS_GPTQ_QYBLAS_GEMM_H
#define INFINIOP_OPS_GPTQ_QYBLAS_GEMM_H

#include "../operator_descriptor.h"

#include <stdint.h>

/**
 * out = a @ W, where a is [M, K] and out is [M, N], both F16 or both BF16, of any strides. A run's quant_type and bit
 * say how b gives W:
 *
 *   0, 4      b is dense U8, declared [K / 2, N]. Code k * N + n is in the byte of half that number, low bits first.
 *             W[k, n] = (code - b_zeros[g, n]) * b_scales[g, n], with g = k / (K / G) for scales of [G, N].
 *   0, 8      The same with a U8 [K, N] of codes.
 *   1, 8      b is I8 or F8 [K, N], and b_scales has N elements: W[k, n] = b[k, n] * b_scales[n].
 *   2 or 3, 8 The same with b_scales[n / B, k / B], where B is 128, 64 or 32: the largest that gives as many blocks.
 *
 * b, b_scales and b_zeros have rank 2, and any strides except in the first case. The last two are F16, BF16 or F32,
 * each on its own. Only type 0 reads b_zeros. A weight may be rounded to the dtype of a before it is multiplied.
 */
typedef struct InfiniopDescriptor *infiniopGptqQyblasGemmDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateGptqQyblasGemmDescriptor(
    infiniopHandle_t handle, infiniopGptqQyblasGemmDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t a, infiniopTensorDescriptor_t b, infiniopTensorDescriptor_t b_scales,
    infiniopTensorDescriptor_t b_zeros);

__INFINI_C __export infiniStatus_t infiniopGetGptqQyblasGemmWorkspaceSize(infiniopGptqQyblasGemmDescriptor_t desc,
                                                                          size_t *size);

__INFINI_C __export infiniStatus_t infiniopGptqQyblasGemm(infiniopGptqQyblasGemmDescriptor_t desc, void *workspace,
                                                          size_t workspace_size, void *out, const void *a,
                                                          const void *b, void *b_scale, void *b_zero,
                                                          int64_t quant_type, int64_t bit, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyGptqQyblasGemmDescriptor(infiniopGptqQyblasGemmDescriptor_t desc);

#endif
