#ifndef INFINIOP_OPS_PAGED_CACHING_H
#define INFINIOP_OPS_PAGED_CACHING_H

#include "../operator_descriptor.h"

/**
 * Writes tokens into a paged cache: k_cache[slot / BS, :, slot % BS, :] = k[t] with slot = slot_mapping[t], and the
 * same for v, bit for bit.
 *
 * k is [N, Hkv, D], v is [N, Hkv, Dv], k_cache is [NB, Hkv, BS, D] and v_cache is [NB, Hkv, BS, Dv]. They have one
 * dtype, up to 8 bytes wide, and any strides. slot_mapping is [N], of any integer dtype.
 *
 * A token with a negative slot is skipped. A slot of NB * BS or more is an error.
 * If a slot is repeated, each of its elements comes from one of those tokens.
 */
typedef struct InfiniopDescriptor *infiniopPagedCachingDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreatePagedCachingDescriptor(
    infiniopHandle_t handle, infiniopPagedCachingDescriptor_t *desc_ptr, infiniopTensorDescriptor_t k_cache,
    infiniopTensorDescriptor_t v_cache, infiniopTensorDescriptor_t k, infiniopTensorDescriptor_t v,
    infiniopTensorDescriptor_t slot_mapping);

__INFINI_C __export infiniStatus_t infiniopGetPagedCachingWorkspaceSize(infiniopPagedCachingDescriptor_t desc,
                                                                        size_t *size);

__INFINI_C __export infiniStatus_t infiniopPagedCaching(infiniopPagedCachingDescriptor_t desc, void *workspace,
                                                        size_t workspace_size, void *k_cache, void *v_cache,
                                                        const void *k, const void *v, const void *slot_mapping,
                                                        void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyPagedCachingDescriptor(infiniopPagedCachingDescriptor_t desc);

#endif
