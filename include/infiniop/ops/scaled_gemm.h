#ifndef INFINIOP_OPS_SCALED_GEMM_H
#define INFINIOP_OPS_SCALED_GEMM_H

#include "pack_weights.h"

typedef enum {
    INFINIOP_GEMM_ACTIVATION_NONE = 0,
    INFINIOP_GEMM_ACTIVATION_SILU = 1,
    INFINIOP_GEMM_ACTIVATION_GELU = 2,
    INFINIOP_GEMM_ACTIVATION_GELU_TANH = 3,
    /** From here on they are gated, as in <infiniop/ops/experts.h>: N sums give N / 2 outputs. */
    INFINIOP_GEMM_ACTIVATION_SWIGLU = 4,
    INFINIOP_GEMM_ACTIVATION_GEGLU = 5,
    INFINIOP_GEMM_ACTIVATION_GEGLU_TANH = 6,
    INFINIOP_GEMM_ACTIVATION_CLAMPED_SWIGLU = 7,
} infiniopGemmActivation_t;

/** Set it to zeros, and then `size`. Zero is the usual value of every other member. */
typedef struct {
    size_t size;         /**< sizeof(infiniopScaledGemmOptions_t). Members that the library lacks must be 0. */
    int32_t activation;  /**< An infiniopGemmActivation_t. */
    int32_t interleaved; /**< 1 if the sums are gate and up in turns. With 0 the gates come first. */
    float alpha, limit;  /**< Only for CLAMPED_SWIGLU, and positive. 0 is 1.702 for alpha, and 7 for limit. */
    infiniopPackedLayout_t layout; /**< All zeros, unless the weights are packed. */
} infiniopScaledGemmOptions_t;

/**
 * y = (activation((x * x_scales) @ (weights * weight_scales)^T + bias) + residual) / y_scale, all in F32.
 *
 *     y              [M, N], or with a gate [M, N / 2], in F8, F16, BF16 or F32, whatever the inputs' dtypes
 *     x              [M, K] in F8, F16, BF16 or F32, with K > 0
 *     weights        [N, K] in F8, or in the dtype of x
 *     x_scales       optional, for an F8 x. F32, as Quantize writes them: one element, [M, 1] or [M, ceil(K / 128)]
 *     weight_scales  optional, for F8 weights. F32: one element, [N], [N, 1], [N, ceil(K / 128)], or for blocks of
 *                    128 x 128 [ceil(N / 128), ceil(K / 128)]
 *     bias           optional: [N] in F16, BF16 or F32
 *     residual       optional, unless y is F8: of its dtype and shape. y may be the residual.
 *     y_scale        optional, for an F8 y, which saturates: one F32 element
 *
 * All have any strides, but weights whose rows are not dense are copied in each run. options may be NULL. A scale
 * applies to the codes, or to their sums, in F32. x is never quantised. Subnormal BF16 may count as 0.
 *
 * With a `layout`, weights is what PackWeights has written, as for PackedLinear. Then x is not F8, there are no scales,
 * and a weight may be rounded to the dtype of x.
 *
 * Unless y is F32, sm_90 may multiply F8 by F8 on its FP8 tensor cores. They sum each 128 products with about 14 bits,
 * and those sums are added in F32.
 */
typedef struct InfiniopDescriptor *infiniopScaledGemmDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateScaledGemmDescriptor(
    infiniopHandle_t handle, infiniopScaledGemmDescriptor_t *desc_ptr, infiniopTensorDescriptor_t y,
    infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t weights, infiniopTensorDescriptor_t x_scales,
    infiniopTensorDescriptor_t weight_scales, infiniopTensorDescriptor_t bias, infiniopTensorDescriptor_t residual,
    infiniopTensorDescriptor_t y_scale, const infiniopScaledGemmOptions_t *options);

__INFINI_C __export infiniStatus_t infiniopGetScaledGemmWorkspaceSize(infiniopScaledGemmDescriptor_t desc,
                                                                      size_t *size);

__INFINI_C __export infiniStatus_t infiniopScaledGemm(infiniopScaledGemmDescriptor_t desc, void *workspace,
                                                      size_t workspace_size, void *y, const void *x,
                                                      const void *weights, const void *x_scales,
                                                      const void *weight_scales, const void *bias, const void *residual,
                                                      const void *y_scale, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyScaledGemmDescriptor(infiniopScaledGemmDescriptor_t desc);

#endif
