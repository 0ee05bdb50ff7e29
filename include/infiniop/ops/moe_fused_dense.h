#ifndef INFINIOP_OPS_MOE_FUSED_DENSE_H
#define INFINIOP_OPS_MOE_FUSED_DENSE_H

#include "../operator_descriptor.h"

/**
 * The SWIGLU form of FusedMoe without biases, where the tables of MoeAlign say which expert each route has. w13 is [E,
 * 2 I, H]. topk_ids gives only K.
 *
 * Position p < num_tokens_post_padded[0] has the route sorted_token_ids[p] and the expert expert_ids[p / B]; it is
 * skipped if either is negative or the route is T * K, and anything else out of range is an error. A route stands in
 * the table at most once. For tables of lengths L >= T * K and N, B is the one block size for which N = ceil(L / B) and
 * the length in use is whole blocks; if there is none, that is an error. So MoeAlign's least sizes serve, also those
 * for a larger batch, and L may be rounded up to a multiple of 4.
 */
typedef struct InfiniopDescriptor *infiniopMoeFusedDenseDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateMoeFusedDenseDescriptor(
    infiniopHandle_t handle, infiniopMoeFusedDenseDescriptor_t *desc_ptr, infiniopTensorDescriptor_t output,
    infiniopTensorDescriptor_t hidden_states, infiniopTensorDescriptor_t w13, infiniopTensorDescriptor_t w2,
    infiniopTensorDescriptor_t topk_weights, infiniopTensorDescriptor_t topk_ids,
    infiniopTensorDescriptor_t sorted_token_ids, infiniopTensorDescriptor_t expert_ids,
    infiniopTensorDescriptor_t num_tokens_post_padded);

__INFINI_C __export infiniStatus_t infiniopGetMoeFusedDenseWorkspaceSize(infiniopMoeFusedDenseDescriptor_t desc,
                                                                         size_t *size);

__INFINI_C __export infiniStatus_t infiniopMoeFusedDense(infiniopMoeFusedDenseDescriptor_t desc, void *workspace,
                                                         size_t workspace_size, void *output, const void *hidden_states,
                                                         const void *w13, const void *w2, const void *topk_weights,
                                                         const void *topk_ids, const void *sorted_token_ids,
                                                         const void *expert_ids, const void *num_tokens_post_padded,
                                                         void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyMoeFusedDenseDescriptor(infiniopMoeFusedDenseDescriptor_t desc);

#endif
