#ifndef INFINIOP_OPS_MOE_ALIGN_H
#define INFINIOP_OPS_MOE_ALIGN_H

#include "../operator_descriptor.h"

/**
 * Sorts the routes t * K + j by expert, in ascending order within each, and starts every expert at a multiple of
 * block_size, B. expert_ids receives the expert of each block in use, and num_tokens_post_padded their number times B.
 * With pad_sorted_token_ids, every other entry of sorted_token_ids is set to P = T * K. Nothing else is written.
 *
 * topk_ids is [T, K]. sorted_token_ids has at least M entries and expert_ids at least ceil(M / B), where M is P * B if
 * P <= E, and otherwise P + (E + 1) * (B - 1). All are dense I32, and E is at most 8,192.
 *
 * Routes with the id -1 come first, as expert -1. If a run has an expert_map, in device memory and with an entry for
 * every id that is not negative, a route's expert is the map's entry instead, and -1 is dropped. So is any other
 * negative id or entry; an expert of E or more is an error.
 */
typedef struct InfiniopDescriptor *infiniopMoeAlignDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateMoeAlignDescriptor(
    infiniopHandle_t handle, infiniopMoeAlignDescriptor_t *desc_ptr, infiniopTensorDescriptor_t sorted_token_ids,
    infiniopTensorDescriptor_t expert_ids, infiniopTensorDescriptor_t num_tokens_post_padded,
    infiniopTensorDescriptor_t topk_ids, size_t num_experts, size_t block_size);

/**
 * The same operator, told how many entries expert_map has, so that an id beyond them is an error. Size, run and destroy
 * the descriptor with the functions below.
 */
__INFINI_C __export infiniStatus_t infiniopCreateMoeAlignMappedDescriptor(
    infiniopHandle_t handle, infiniopMoeAlignDescriptor_t *desc_ptr, infiniopTensorDescriptor_t sorted_token_ids,
    infiniopTensorDescriptor_t expert_ids, infiniopTensorDescriptor_t num_tokens_post_padded,
    infiniopTensorDescriptor_t topk_ids, size_t num_experts, size_t block_size, size_t map_length);

__INFINI_C __export infiniStatus_t infiniopGetMoeAlignWorkspaceSize(infiniopMoeAlignDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopMoeAlign(infiniopMoeAlignDescriptor_t desc, void *workspace,
                                                    size_t workspace_size, void *sorted_token_ids, void *expert_ids,
                                                    void *num_tokens_post_padded, const void *topk_ids,
                                                    const void *expert_map, int pad_sorted_token_ids, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyMoeAlignDescriptor(infiniopMoeAlignDescriptor_t desc);

#endif
