#ifndef INFINIOP_OPS_GPTQ_MARLIN_GEMM_H
#define INFINIOP_OPS_GPTQ_MARLIN_GEMM_H

#include "../operator_descriptor.h"

#include <stdbool.h>
#include <stdint.h>

#define INFINIOP_MARLIN_UINT4 INT64_C(0x4000000000400)
#define INFINIOP_MARLIN_UINT8 INT64_C(0x4000000000800)
#define INFINIOP_MARLIN_UINT4B8 INT64_C(0x4000000100400)   /* The zero point is 8. */
#define INFINIOP_MARLIN_UINT8B128 INT64_C(0x4000001000800) /* The zero point is 128. */

/**
 * out[m, n] = the sum over k of a[m, perm[k]] * (code[k, n] - zero[g, n]) * scale[g, n], where g is the group of row k.
 * It serves GPTQ and AWQ models; docs/quantisation.md defines the layouts. A weight may be rounded to the dtype of a
 * before it is multiplied.
 *
 * a is [M, K] and out is [M, N], F16 or BF16 of any strides; K is a multiple of 16 and N of 64. The others are dense: b
 * is I32 [K / 16, 2 N] for 4 bits or [K / 16, 4 N] for 8, b_scales is [G, N] of a's dtype, b_zeros is I32 [G, N * bits
 * / 32], and g_idx and perm are I32 [K]. The last three are optional. An absent one has a NULL or an empty descriptor,
 * and a run's pointers decide which there are. global_scales is always absent.
 *
 * b_q_type_id is one of the INFINIOP_MARLIN_ types. The two without a bias need b_zeros, and the others take none.
 * Without perm, perm[k] is k. Row k is in group g_idx[k], or without g_idx in k / (K / G); an entry out of range is an
 * error in either list. With a perm, is_k_full says that those two groups agree, which is much faster. is_zp_float must
 * be false. use_atomic_add and use_fp32_reduce are hints: sums are always in F32, and repeat from run to run.
 */
typedef struct InfiniopDescriptor *infiniopGptqMarlinGemmDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateGptqMarlinGemmDescriptor(
    infiniopHandle_t handle, infiniopGptqMarlinGemmDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t a, infiniopTensorDescriptor_t b, infiniopTensorDescriptor_t b_scales,
    infiniopTensorDescriptor_t global_scales, infiniopTensorDescriptor_t b_zeros, infiniopTensorDescriptor_t g_idx,
    infiniopTensorDescriptor_t perm);

__INFINI_C __export infiniStatus_t infiniopGetGptqMarlinGemmWorkspaceSize(infiniopGptqMarlinGemmDescriptor_t desc,
                                                                          size_t *size);

__INFINI_C __export infiniStatus_t infiniopGptqMarlinGemm(infiniopGptqMarlinGemmDescriptor_t desc, void *workspace,
                                                          size_t workspace_size, void *out, const void *a,
                                                          const void *b, void *b_scales, void *global_scales,
                                                          void *b_zeros, void *g_idx, void *perm, int64_t b_q_type_id,
                                                          bool is_k_full, bool use_atomic_add, bool use_fp32_reduce,
                                                          bool is_zp_float, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyGptqMarlinGemmDescriptor(infiniopGptqMarlinGemmDescriptor_t desc);

#endif
