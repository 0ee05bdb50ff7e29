#ifndef INFINIOP_OPS_RWKV5_WKV_H
#define INFINIOP_OPS_RWKV5_WKV_H

#include "../operator_descriptor.h"

/**
 * RWKV-5's time mix. Each head of each batch row has a state S, with i a key channel and j a value channel, which takes
 * the tokens in order, in F32:
 *
 *   out[j] = the sum over i of receptance[i] * (time_faaaa[i] * key[i] * value[j] + S[i, j])
 *   S[i, j] = key[i] * value[j] + exp(-exp(time_decay[i])) * S[i, j]
 *
 * out, receptance, key and value are [B, T, H * D], and time_decay and time_faaaa are [H, D] with D up to 512, all F16,
 * BF16 or F32 with a last stride of 1. state is F32 [B or more, H, D, D], and is updated in place.
 */
typedef struct InfiniopDescriptor *infiniopRwkv5WkvDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateRwkv5WkvDescriptor(
    infiniopHandle_t handle, infiniopRwkv5WkvDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t receptance, infiniopTensorDescriptor_t key, infiniopTensorDescriptor_t value,
    infiniopTensorDescriptor_t time_decay, infiniopTensorDescriptor_t time_faaaa, infiniopTensorDescriptor_t state);

__INFINI_C __export infiniStatus_t infiniopGetRwkv5WkvWorkspaceSize(infiniopRwkv5WkvDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopRwkv5Wkv(infiniopRwkv5WkvDescriptor_t desc, void *workspace,
                                                    size_t workspace_size, void *out, const void *receptance,
                                                    const void *key, const void *value, const void *time_decay,
                                                    const void *time_faaaa, void *state, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyRwkv5WkvDescriptor(infiniopRwkv5WkvDescriptor_t desc);

#endif
