#ifndef INFINIOP_OPS_INT8_GEMM_H
#define INFINIOP_OPS_INT8_GEMM_H

#include "../operator_descriptor.h"

/**
 * out[m, n] = (sum[m, n] * x_scale[m]) * weights_scale[n] + bias[n], where sum = x @ weights is exact. Each step is
 * rounded to F32, and the result to the dtype of out, in which it may overflow to infinity.
 *
 * out is [M, N], F16 or BF16. x is I8 [M, K] and weights is I8 [K, N], with K below 2^17. These have any strides;
 * column-major weights need no copy. The scales are dense F32: [M] or [M, 1], and [N] or [N, 1]. bias is N dense values
 * of the dtype of out, described as [N], as [M, N] with the strides (0, 1), or not at all. A run has a bias if its
 * pointer is not NULL.
 */
typedef struct InfiniopDescriptor *infiniopI8GemmDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateI8GemmDescriptor(
    infiniopHandle_t handle, infiniopI8GemmDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t bias, infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t x_scale,
    infiniopTensorDescriptor_t weights, infiniopTensorDescriptor_t weights_scale);

__INFINI_C __export infiniStatus_t infiniopGetI8GemmWorkspaceSize(infiniopI8GemmDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopI8Gemm(infiniopI8GemmDescriptor_t desc, void *workspace,
                                                  size_t workspace_size, void *out, const void *bias, const void *x,
                                                  const void *x_scale, const void *weights, const void *weights_scale,
                                                  void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyI8GemmDescriptor(infiniopI8GemmDescriptor_t desc);

#endif
