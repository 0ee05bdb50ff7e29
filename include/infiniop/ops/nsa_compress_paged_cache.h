#ifndef INFINIOP_OPS_NSA_COMPRESS_PAGED_CACHE_H
#define INFINIOP_OPS_NSA_COMPRESS_PAGED_CACHE_H

#include "../operator_descriptor.h"

/**
 * Writes the mean of each block of B = nsa_block_size tokens of a sequence, of the keys to k_cmp and of the values to
 * v_cmp. The last block may be shorter; with update_last_only no other is written. A block whose first token lies in
 * row r of page p has the row (p * P + r) / B. A length beyond the table, or a page out of range, is an error.
 *
 * The caches are [pages, Hkv, P, 128] and the means are [pages * P / B, Hkv, 128], all F16 or all BF16, with a last
 * stride of 1. B divides P. block_tables is [Q, W] and seq_lens is [Q], of any integer dtypes.
 */
typedef struct InfiniopDescriptor *infiniopNsaCompressPagedCacheDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateNsaCompressPagedCacheDescriptor(
    infiniopHandle_t handle, infiniopNsaCompressPagedCacheDescriptor_t *desc_ptr, infiniopTensorDescriptor_t k_cmp,
    infiniopTensorDescriptor_t v_cmp, infiniopTensorDescriptor_t k_cache, infiniopTensorDescriptor_t v_cache,
    infiniopTensorDescriptor_t block_tables, infiniopTensorDescriptor_t seq_lens, int nsa_block_size,
    int update_last_only);

__INFINI_C __export infiniStatus_t
infiniopGetNsaCompressPagedCacheWorkspaceSize(infiniopNsaCompressPagedCacheDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopNsaCompressPagedCache(infiniopNsaCompressPagedCacheDescriptor_t desc,
                                                                 void *workspace, size_t workspace_size, void *k_cmp,
                                                                 void *v_cmp, const void *k_cache, const void *v_cache,
                                                                 const void *block_tables, const void *seq_lens,
                                                                 void *stream);

__INFINI_C __export infiniStatus_t
infiniopDestroyNsaCompressPagedCacheDescriptor(infiniopNsaCompressPagedCacheDescriptor_t desc);

#endif
