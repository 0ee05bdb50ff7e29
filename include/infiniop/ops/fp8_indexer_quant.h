#ifndef INFINIOP_OPS_FP8_INDEXER_QUANT_H
#define INFINIOP_OPS_FP8_INDEXER_QUANT_H

#include "../operator_descriptor.h"

#include <stdint.h>

/**
 * Quantises each head of q to F8. Its scale s is the least power of two that is at least max(max |q|, 1e-4) / 448. Then
 * q_fp8 = q / s, and weights_fp32 = weights * s.
 *
 * q is [T, H, D] with D up to 1,024, and weights is [T, H], both F16 or both BF16. q_fp8 is F8 [T, H, D] and
 * weights_fp32 is F32 [T, H]. All are dense.
 */
typedef struct InfiniopDescriptor *infiniopFp8IndexerQuantDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateFp8IndexerQuantDescriptor(
    infiniopHandle_t handle, infiniopFp8IndexerQuantDescriptor_t *desc_ptr, infiniopTensorDescriptor_t q_fp8,
    infiniopTensorDescriptor_t weights_fp32, infiniopTensorDescriptor_t q, infiniopTensorDescriptor_t weights);

__INFINI_C __export infiniStatus_t infiniopFp8IndexerQuant(infiniopFp8IndexerQuantDescriptor_t desc, void *q_fp8,
                                                           void *weights_fp32, const void *q, const void *weights,
                                                           void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyFp8IndexerQuantDescriptor(infiniopFp8IndexerQuantDescriptor_t desc);

/**
 * Fp8IndexerQuant of rotated queries, which also caches each token's key. A row of k_weights is that key, followed by
 * the token's H weights, which are multiplied by weights_scale and rounded.
 *
 * The key goes through LayerNorm, with norm_weight, norm_bias and eps. It and each head then have their first R =
 * rope_dim elements rotated in neighbouring pairs, and are rounded to the dtype. Row positions[t] of cos_sin_cache has
 * the R / 2 cosines and then the sines; a position out of range is an error. The key is quantised like a head, and goes
 * to the slot slot_mapping[t] of k_cache, unless that is negative; one beyond the cache is an error.
 *
 * q_raw is [T, H, 128], k_weights [T, 128 + H], the norm's two are [128] and cos_sin_cache is [L, R], all F16 or all
 * BF16. positions and slot_mapping are I64 [T]. k_cache is U8 [pages, P, 132] at a multiple of 4 bytes: each page has P
 * keys of 128 bytes, and then their P scales in F32. All are dense.
 */
typedef struct InfiniopDescriptor *infiniopFusedFp8IndexerDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateFusedFp8IndexerDescriptor(
    infiniopHandle_t handle, infiniopFusedFp8IndexerDescriptor_t *desc_ptr, infiniopTensorDescriptor_t q_fp8,
    infiniopTensorDescriptor_t weights_fp32, infiniopTensorDescriptor_t k_cache, infiniopTensorDescriptor_t q_raw,
    infiniopTensorDescriptor_t k_weights, infiniopTensorDescriptor_t norm_weight, infiniopTensorDescriptor_t norm_bias,
    infiniopTensorDescriptor_t positions, infiniopTensorDescriptor_t cos_sin_cache,
    infiniopTensorDescriptor_t slot_mapping, uint64_t rope_dim, double eps, double weights_scale);

__INFINI_C __export infiniStatus_t infiniopFusedFp8Indexer(infiniopFusedFp8IndexerDescriptor_t desc, void *q_fp8,
                                                           void *weights_fp32, void *k_cache, const void *q_raw,
                                                           const void *k_weights, const void *norm_weight,
                                                           const void *norm_bias, const void *positions,
                                                           const void *cos_sin_cache, const void *slot_mapping,
                                                           void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyFusedFp8IndexerDescriptor(infiniopFusedFp8IndexerDescriptor_t desc);

#endif
