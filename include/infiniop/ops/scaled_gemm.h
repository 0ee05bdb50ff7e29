#ifndef INFINIOP_OPS_SCALED_GEMM_H
#define INFINIOP_OPS_SCALED_GEMM_H

#include "../operator_descriptor.h"

/**
 * y = (x * x_scales) @ (weights * weight_scales)^T + bias, with sums in F32.
 *
 *     y              [M, N] in F16, BF16 or F32, whatever the inputs' dtypes
 *     x              [M, K] in F8, F16, BF16 or F32, with K > 0
 *     weights        [N, K] in F8, or in the dtype of x
 *     x_scales       optional, for an F8 x. F32, as Quantize writes them: one element, [M, 1] or [M, ceil(K / 128)]
 *     weight_scales  optional, for F8 weights. F32: one element, [N], [N, 1], [N, ceil(K / 128)], or for blocks of
 *                    128 x 128 [ceil(N / 128), ceil(K / 128)]
 *     bias           optional: [N] in F16, BF16 or F32
 *
 * All have any strides, but weights whose rows are not dense are copied in each run. A scale applies to the codes, or
 * to their sums, in F32. x is never quantised. Subnormal BF16 may count as 0.
 */
typedef struct InfiniopDescriptor *infiniopScaledGemmDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateScaledGemmDescriptor(
    infiniopHandle_t handle, infiniopScaledGemmDescriptor_t *desc_ptr, infiniopTensorDescriptor_t y,
    infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t weights, infiniopTensorDescriptor_t x_scales,
    infiniopTensorDescriptor_t weight_scales, infiniopTensorDescriptor_t bias);

__INFINI_C __export infiniStatus_t infiniopGetScaledGemmWorkspaceSize(infiniopScaledGemmDescriptor_t desc,
                                                                      size_t *size);

__INFINI_C __export infiniStatus_t infiniopScaledGemm(infiniopScaledGemmDescriptor_t desc, void *workspace,
                                                      size_t workspace_size, void *y, const void *x,
                                                      const void *weights, const void *x_scales,
                                                      const void *weight_scales, const void *bias, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyScaledGemmDescriptor(infiniopScaledGemmDescriptor_t desc);

#endif
