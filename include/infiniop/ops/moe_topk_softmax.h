#ifndef INFINIOP_OPS_MOE_TOPK_SOFTMAX_H
#define INFINIOP_OPS_MOE_TOPK_SOFTMAX_H

#include "../operator_descriptor.h"

#include <stdbool.h>

/**
 * As MoeTopkSigmoid, with the softmax of a token's logits for the sigmoids. Unless moe_softcapping, c, is 0, each logit
 * x first becomes c * tanh(x / c).
 */
typedef struct InfiniopDescriptor *infiniopMoeTopkSoftmaxDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateMoeTopkSoftmaxDescriptor(
    infiniopHandle_t handle, infiniopMoeTopkSoftmaxDescriptor_t *desc_ptr, infiniopTensorDescriptor_t topk_weights,
    infiniopTensorDescriptor_t topk_indices, infiniopTensorDescriptor_t gating_output,
    infiniopTensorDescriptor_t correction_bias, bool renormalize, float moe_softcapping);

__INFINI_C __export infiniStatus_t infiniopGetMoeTopkSoftmaxWorkspaceSize(infiniopMoeTopkSoftmaxDescriptor_t desc,
                                                                          size_t *size);

__INFINI_C __export infiniStatus_t infiniopMoeTopkSoftmax(infiniopMoeTopkSoftmaxDescriptor_t desc, void *workspace,
                                                          size_t workspace_size, void *topk_weights, void *topk_indices,
                                                          const void *gating_output, const void *correction_bias,
                                                          void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyMoeTopkSoftmaxDescriptor(infiniopMoeTopkSoftmaxDescriptor_t desc);

#endif
