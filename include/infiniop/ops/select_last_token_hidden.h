#ifndef INFINIOP_OPS_SELECT_LAST_TOKEN_HIDDEN_H
#define INFINIOP_OPS_SELECT_LAST_TOKEN_HIDDEN_H

#include "../operator_descriptor.h"

/**
 * Picks each request's last token: output[0, r] is row input_offsets[r + 1] - 1 of the B * S rows of hidden_states,
 * copied bit for bit.
 *
 * hidden_states is [B, S, D] and output is [1, N, D]. They have one dtype, up to 8 bytes wide, and any strides.
 * input_offsets is [N + 1], of any integer dtype. A row outside [0, B * S) is an error.
 */
typedef struct InfiniopDescriptor *infiniopSelectLastTokenHiddenDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateSelectLastTokenHiddenDescriptor(
    infiniopHandle_t handle, infiniopSelectLastTokenHiddenDescriptor_t *desc_ptr, infiniopTensorDescriptor_t output,
    infiniopTensorDescriptor_t hidden_states, infiniopTensorDescriptor_t input_offsets);

__INFINI_C __export infiniStatus_t infiniopSelectLastTokenHidden(infiniopSelectLastTokenHiddenDescriptor_t desc,
                                                                 void *output, const void *hidden_states,
                                                                 const void *input_offsets, void *stream);

__INFINI_C __export infiniStatus_t
infiniopDestroySelectLastTokenHiddenDescriptor(infiniopSelectLastTokenHiddenDescriptor_t desc);

#endif
