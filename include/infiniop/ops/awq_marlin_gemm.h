#ifndef INFINIOP_OPS_AWQ_MARLIN_GEMM_H
#define INFINIOP_OPS_AWQ_MARLIN_GEMM_H

#include "../operator_descriptor.h"
#include "gptq_marlin_gemm.h"

#include <stdbool.h>
#include <stdint.h>

/**
 * GptqMarlinGemm plus an optional bias, with the same rules and types. b_bias is a dense [N] of the dtype of a, in
 * Marlin's per-channel order. a_scales is always absent.
 */
typedef struct InfiniopDescriptor *infiniopAwqMarlinGemmDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateAwqMarlinGemmDescriptor(
    infiniopHandle_t handle, infiniopAwqMarlinGemmDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t a, infiniopTensorDescriptor_t b, infiniopTensorDescriptor_t b_bias,
    infiniopTensorDescriptor_t b_scales, infiniopTensorDescriptor_t a_scales, infiniopTensorDescriptor_t global_scales,
    infiniopTensorDescriptor_t b_zeros, infiniopTensorDescriptor_t g_idx, infiniopTensorDescriptor_t perm);

__INFINI_C __export infiniStatus_t infiniopGetAwqMarlinGemmWorkspaceSize(infiniopAwqMarlinGemmDescriptor_t desc,
                                                                         size_t *size);

__INFINI_C __export infiniStatus_t infiniopAwqMarlinGemm(infiniopAwqMarlinGemmDescriptor_t desc, void *workspace,
                                                         size_t workspace_size, void *c, const void *a, const void *b,
                                                         void *b_bias, void *b_scales, void *a_scales,
                                                         void *global_scales, void *b_zeros, void *g_idx, void *perm,
                                                         int64_t b_q_type_id, bool is_k_full, bool use_atomic_add,
                                                         bool use_fp32_reduce, bool is_zp_float, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyAwqMarlinGemmDescriptor(infiniopAwqMarlinGemmDescriptor_t desc);

#endif
