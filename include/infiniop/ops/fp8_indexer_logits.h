#ifndef INFINIOP_OPS_FP8_INDEXER_LOGITS_H
#define INFINIOP_OPS_FP8_INDEXER_LOGITS_H

#include "../operator_descriptor.h"

/**
 * logits[t, j] = the sum over h of weights_fp32[t, h] * max(0, scale_j * q_fp8[t, h] . key_j), where key j is row j %
 * 64 of the page block_tables[request_ids[t], j / 64]. It is -inf if j > positions[t], or if the request is negative.
 * Otherwise a request, an entry or a page out of range is an error.
 *
 * logits is F32 [T, C], q_fp8 is F8 [T, H, 128] with H up to 256, weights_fp32 is F32 [T, H], positions is I64 [T],
 * request_ids is I32 [T] and block_tables is I32 [Q, W]. kv_cache is FusedFp8Indexer's, with P = 64. All are dense.
 */
typedef struct InfiniopDescriptor *infiniopFp8IndexerLogitsDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateFp8IndexerLogitsDescriptor(
    infiniopHandle_t handle, infiniopFp8IndexerLogitsDescriptor_t *desc_ptr, infiniopTensorDescriptor_t logits,
    infiniopTensorDescriptor_t q_fp8, infiniopTensorDescriptor_t kv_cache, infiniopTensorDescriptor_t block_tables,
    infiniopTensorDescriptor_t weights_fp32, infiniopTensorDescriptor_t positions,
    infiniopTensorDescriptor_t request_ids);

__INFINI_C __export infiniStatus_t infiniopFp8IndexerLogits(infiniopFp8IndexerLogitsDescriptor_t desc, void *logits,
                                                            const void *q_fp8, const void *kv_cache,
                                                            const void *block_tables, const void *weights_fp32,
                                                            const void *positions, const void *request_ids,
                                                            void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyFp8IndexerLogitsDescriptor(infiniopFp8IndexerLogitsDescriptor_t desc);

#endif
