#ifndef INFINIOP_OPS_FP8_SPARSE_MLA_H
#define INFINIOP_OPS_FP8_SPARSE_MLA_H

#include "../operator_descriptor.h"

/**
 * Attention of each token's heads over the slots that it lists. A slot's key is its record of Fp8MlaRmsnormCache,
 * decoded to 576 values of BF16, and its value is the first 512 of those. Entry i of indices[t] counts if i <
 * topk_lens[t] and it is in range: callers pad their lists both with -1 and with slots beyond the cache. A token
 * without any gives zeros.
 *
 * query is BF16 [T, H, 576], output is BF16 [T, H, 512], kv_cache is U8 [slots, 1, 656], indices is I32 [T, 1, K] and
 * topk_lens is I32 [T]. All are dense. A CUDA GPU reads the records in place. On other devices the workspace holds the
 * decoded keys of some tokens: about 128 MiB, or one token's.
 */
typedef struct InfiniopDescriptor *infiniopFp8SparseMlaDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateFp8SparseMlaDescriptor(
    infiniopHandle_t handle, infiniopFp8SparseMlaDescriptor_t *desc_ptr, infiniopTensorDescriptor_t output,
    infiniopTensorDescriptor_t query, infiniopTensorDescriptor_t kv_cache, infiniopTensorDescriptor_t indices,
    infiniopTensorDescriptor_t topk_lens, float scale);

__INFINI_C __export infiniStatus_t infiniopGetFp8SparseMlaWorkspaceSize(infiniopFp8SparseMlaDescriptor_t desc,
                                                                        size_t *size);

__INFINI_C __export infiniStatus_t infiniopFp8SparseMla(infiniopFp8SparseMlaDescriptor_t desc, void *workspace,
                                                        size_t workspace_size, void *output, const void *query,
                                                        const void *kv_cache, const void *indices,
                                                        const void *topk_lens, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyFp8SparseMlaDescriptor(infiniopFp8SparseMlaDescriptor_t desc);

#endif
