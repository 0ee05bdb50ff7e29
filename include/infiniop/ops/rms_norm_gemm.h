#ifndef INFINIOP_OPS_RMS_NORM_GEMM_H
#define INFINIOP_OPS_RMS_NORM_GEMM_H

#include "scaled_gemm.h"

/**
 * RMSNorm of x, rounded to its dtype, and then ScaledGemm of that. For the single row of a decoding step, an NVIDIA GPU
 * does both in one kernel.
 *
 * x is [M, K] in F16, BF16 or F32. norm_weight and epsilon are RMSNorm's w and epsilon. y, which is not F8, weights,
 * weight_scales, bias and options are as for ScaledGemm.
 */
typedef struct InfiniopDescriptor *infiniopRMSNormGemmDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateRMSNormGemmDescriptor(
    infiniopHandle_t handle, infiniopRMSNormGemmDescriptor_t *desc_ptr, infiniopTensorDescriptor_t y,
    infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t norm_weight, infiniopTensorDescriptor_t weights,
    infiniopTensorDescriptor_t weight_scales, infiniopTensorDescriptor_t bias, float epsilon,
    const infiniopScaledGemmOptions_t *options);

__INFINI_C __export infiniStatus_t infiniopGetRMSNormGemmWorkspaceSize(infiniopRMSNormGemmDescriptor_t desc,
                                                                       size_t *size);

__INFINI_C __export infiniStatus_t infiniopRMSNormGemm(infiniopRMSNormGemmDescriptor_t desc, void *workspace,
                                                       size_t workspace_size, void *y, const void *x,
                                                       const void *norm_weight, const void *weights,
                                                       const void *weight_scales, const void *bias, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyRMSNormGemmDescriptor(infiniopRMSNormGemmDescriptor_t desc);

#endif
