#ifndef INFINIOP_OPS_CAUSAL_CONV1D_H
#define INFINIOP_OPS_CAUSAL_CONV1D_H

#include "../operator_descriptor.h"

/**
 * A causal convolution of each channel along the tokens. With z a channel's W - 1 stored values followed by a request's
 * inputs, out[t] = bias + the sum over i of weight[i] * z[t + i]. The new state is the last W - 1 values of z. There is
 * no activation.
 *
 * qkv and out are [B, T, C] with a last stride of 1. weight is [C, 1, W] with W from 2 to 8, the optional bias is [C],
 * and the states are [slots, C, W - 1]. All are F16, BF16 or F32, of any other strides. final_conv_state may be
 * conv_state. docs/operators.md says how requests find their tokens and their slots.
 */
typedef struct InfiniopDescriptor *infiniopCausalConv1dDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateCausalConv1dDescriptor(
    infiniopHandle_t handle, infiniopCausalConv1dDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t conv_state, infiniopTensorDescriptor_t final_conv_state, infiniopTensorDescriptor_t qkv,
    infiniopTensorDescriptor_t weight, infiniopTensorDescriptor_t bias, infiniopTensorDescriptor_t cu_seqlens,
    infiniopTensorDescriptor_t initial_state_indices, infiniopTensorDescriptor_t final_state_indices);

__INFINI_C __export infiniStatus_t infiniopGetCausalConv1dWorkspaceSize(infiniopCausalConv1dDescriptor_t desc,
                                                                        size_t *size);

__INFINI_C __export infiniStatus_t infiniopCausalConv1d(infiniopCausalConv1dDescriptor_t desc, void *workspace,
                                                        size_t workspace_size, void *out, void *conv_state,
                                                        void *final_conv_state, const void *qkv, const void *weight,
                                                        const void *bias, const void *cu_seqlens,
                                                        const void *initial_state_indices,
                                                        const void *final_state_indices, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyCausalConv1dDescriptor(infiniopCausalConv1dDescriptor_t desc);

#endif
