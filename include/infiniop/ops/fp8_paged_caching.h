#ifndef INFINIOP_OPS_FP8_PAGED_CACHING_H
#define INFINIOP_OPS_FP8_PAGED_CACHING_H

#include "../operator_descriptor.h"

/**
 * Writes tokens into a paged cache of F8 (E4M3): k_cache[slot / BS, h, slot % BS, :] = k[t, h] / k_scale[h] with
 * slot = slot_mapping[t], and the same for v. Each quotient is taken in F32, and rounded to nearest even. Magnitudes
 * beyond 448, infinity included, become 448, and NaN stays NaN.
 *
 * k is [N, Hkv, D] and v is [N, Hkv, Dv], of one dtype: F16, BF16 or F32. k_cache is [NB, Hkv, BS, D] and v_cache is
 * [NB, Hkv, BS, Dv]. The last stride of all four is 1. slot_mapping is [N], of any integer dtype.
 *
 * k_scale and v_scale are positive F32 numbers in device memory: [] or [1] for the tensor, or [Hkv] for each head. One
 * whose descriptor is NULL is 1.
 *
 * A token with a negative slot is skipped. A slot of NB * BS or more is an error.
 * If a slot is repeated, each of its elements comes from one of those tokens.
 */
typedef struct InfiniopDescriptor *infiniopFp8PagedCachingDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateFp8PagedCachingDescriptor(
    infiniopHandle_t handle, infiniopFp8PagedCachingDescriptor_t *desc_ptr, infiniopTensorDescriptor_t k_cache,
    infiniopTensorDescriptor_t v_cache, infiniopTensorDescriptor_t k, infiniopTensorDescriptor_t v,
    infiniopTensorDescriptor_t slot_mapping, infiniopTensorDescriptor_t k_scale, infiniopTensorDescriptor_t v_scale);

__INFINI_C __export infiniStatus_t infiniopGetFp8PagedCachingWorkspaceSize(infiniopFp8PagedCachingDescriptor_t desc,
                                                                           size_t *size);

__INFINI_C __export infiniStatus_t infiniopFp8PagedCaching(infiniopFp8PagedCachingDescriptor_t desc, void *workspace,
                                                           size_t workspace_size, void *k_cache, void *v_cache,
                                                           const void *k, const void *v, const void *slot_mapping,
                                                           const void *k_scale, const void *v_scale, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyFp8PagedCachingDescriptor(infiniopFp8PagedCachingDescriptor_t desc);

#endif
