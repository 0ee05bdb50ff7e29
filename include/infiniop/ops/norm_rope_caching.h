#ifndef INFINIOP_OPS_NORM_ROPE_CACHING_H
#define INFINIOP_OPS_NORM_ROPE_CACHING_H

#include "../operator_descriptor.h"
#include "rope.h"

/**
 * All that lies between a layer's projection and its paged attention, in one launch. For each head of each token t:
 *
 *     q_out[t, h]                      = rope(norm(q[t, h], q_weight), positions[t])
 *     k_cache[slot / BS, h, slot % BS] = rope(norm(k[t, h], k_weight), positions[t])
 *     v_cache[slot / BS, h, slot % BS] = v[t, h]
 *
 * with slot = slot_mapping[t]. The arithmetic is F32, and each result is rounded once.
 *
 * q and q_out are [N, H, D], k is [N, Hkv, D] and v is [N, Hkv, Dv], of one dtype: F16, BF16 or F32. They may be slices
 * of one projection, and q_out may be q. k_cache is [NB, Hkv, BS, D] and v_cache is [NB, Hkv, BS, Dv], both of that
 * dtype or both F8. positions and slot_mapping are [N], of any integer dtype. An optional tensor is absent if its
 * descriptor is NULL. The last stride is 1 in all but positions, slot_mapping and the scales.
 *
 * norm(x, w) is x / sqrt(mean(x * x) + epsilon) * (weight_offset + w), or x if that weight is absent. The weights are
 * [D], of q's dtype. weight_offset is 0 for Qwen3 and 1 for Gemma 3.
 *
 * rope rotates the first R elements of a head as RoPE does with that algo, for any even R up to D. The angles are F32.
 * Give either sin_table and cos_table, [P, R / 2], or inv_freq, [R / 2]. With inv_freq, pair i turns by
 * positions[t] * inv_freq[i], which is reduced in F64, and P is 2^31. A position outside [0, P) is an error, unless R
 * is 0.
 *
 * F8 caches are written as by Fp8PagedCaching, with the optional k_scale and v_scale. Other caches take no scales.
 *
 * A token with a negative slot has its q_out, but is not cached. A slot of NB * BS or more is an error.
 * If a slot is repeated, each of its elements comes from one of those tokens.
 */
typedef struct InfiniopDescriptor *infiniopNormRoPECachingDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateNormRoPECachingDescriptor(
    infiniopHandle_t handle, infiniopNormRoPECachingDescriptor_t *desc_ptr, infiniopTensorDescriptor_t q_out,
    infiniopTensorDescriptor_t q, infiniopTensorDescriptor_t k, infiniopTensorDescriptor_t v,
    infiniopTensorDescriptor_t k_cache, infiniopTensorDescriptor_t v_cache, infiniopTensorDescriptor_t positions,
    infiniopTensorDescriptor_t slot_mapping, infiniopTensorDescriptor_t sin_table, infiniopTensorDescriptor_t cos_table,
    infiniopTensorDescriptor_t inv_freq, infiniopTensorDescriptor_t q_weight, infiniopTensorDescriptor_t k_weight,
    infiniopTensorDescriptor_t k_scale, infiniopTensorDescriptor_t v_scale, infiniopRoPEAlgo_t algo, float epsilon,
    float weight_offset);

__INFINI_C __export infiniStatus_t infiniopGetNormRoPECachingWorkspaceSize(infiniopNormRoPECachingDescriptor_t desc,
                                                                           size_t *size);

__INFINI_C __export infiniStatus_t infiniopNormRoPECaching(
    infiniopNormRoPECachingDescriptor_t desc, void *workspace, size_t workspace_size, void *q_out, const void *q,
    const void *k, const void *v, void *k_cache, void *v_cache, const void *positions, const void *slot_mapping,
    const void *sin_table, const void *cos_table, const void *inv_freq, const void *q_weight, const void *k_weight,
    const void *k_scale, const void *v_scale, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyNormRoPECachingDescriptor(infiniopNormRoPECachingDescriptor_t desc);

#endif
