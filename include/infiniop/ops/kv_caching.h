#ifndef INFINIOP_OPS_KV_CACHING_H
#define INFINIOP_OPS_KV_CACHING_H

#include "../operator_descriptor.h"

/**
 * Appends to dense caches: k_cache[b, :, p:p + S, :] = k[b] with p = past_kv_lengths[b], and the same for v, bit for
 * bit.
 *
 * k_cache is [B, H, C, D] and k is [B, H, S, D]; v_cache and v may have a D of their own. They have one dtype, up to 8
 * bytes wide, and any strides. past_kv_lengths is [B], of any integer dtype. A p outside [0, C - S] is an error.
 */
typedef struct InfiniopDescriptor *infiniopKVCachingDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateKVCachingDescriptor(
    infiniopHandle_t handle, infiniopKVCachingDescriptor_t *desc_ptr, infiniopTensorDescriptor_t k_cache,
    infiniopTensorDescriptor_t v_cache, infiniopTensorDescriptor_t k, infiniopTensorDescriptor_t v,
    infiniopTensorDescriptor_t past_kv_lengths);

__INFINI_C __export infiniStatus_t infiniopGetKVCachingWorkspaceSize(infiniopKVCachingDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopKVCaching(infiniopKVCachingDescriptor_t desc, void *workspace,
                                                     size_t workspace_size, void *k_cache, void *v_cache, const void *k,
                                                     const void *v, const void *past_kv_lengths, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyKVCachingDescriptor(infiniopKVCachingDescriptor_t desc);

#endif
