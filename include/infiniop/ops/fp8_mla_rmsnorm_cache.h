#ifndef INFINIOP_OPS_FP8_MLA_RMSNORM_CACHE_H
#define INFINIOP_OPS_FP8_MLA_RMSNORM_CACHE_H

#include "../operator_descriptor.h"

/**
 * Writes each token's record to the slot slot_mapping[t] of cache, unless that is negative; one beyond the cache is an
 * error. With y the RMSNorm of compressed_kv[t], rounded to BF16, a record of 656 bytes is:
 *
 *   512 F8    y / the scale of its run of 128, or 0 if that is 0
 *   4 F32     the scales: max |y| / 448
 *   64 BF16   rope[t]
 *
 * compressed_kv is [T, 512], norm_weight is [512] and rope is [T, 64], all BF16, and slot_mapping is I64 [T]. cache is
 * U8 [pages, P, 656], at a multiple of 4 bytes. The optional vendor_cache, BF16 [pages, P, 576], receives each record
 * decoded. All are dense.
 */
typedef struct InfiniopDescriptor *infiniopFp8MlaRmsnormCacheDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateFp8MlaRmsnormCacheDescriptor(
    infiniopHandle_t handle, infiniopFp8MlaRmsnormCacheDescriptor_t *desc_ptr, infiniopTensorDescriptor_t cache,
    infiniopTensorDescriptor_t vendor_cache, infiniopTensorDescriptor_t compressed_kv,
    infiniopTensorDescriptor_t norm_weight, infiniopTensorDescriptor_t rope, infiniopTensorDescriptor_t slot_mapping,
    double eps);

__INFINI_C __export infiniStatus_t infiniopFp8MlaRmsnormCache(infiniopFp8MlaRmsnormCacheDescriptor_t desc, void *cache,
                                                              void *vendor_cache, const void *compressed_kv,
                                                              const void *norm_weight, const void *rope,
                                                              const void *slot_mapping, void *stream);

__INFINI_C __export infiniStatus_t
infiniopDestroyFp8MlaRmsnormCacheDescriptor(infiniopFp8MlaRmsnormCacheDescriptor_t desc);

#endif
