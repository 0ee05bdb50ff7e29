#ifndef INFINIOP_OPS_MOE_TOPK_SIGMOID_H
#define INFINIOP_OPS_MOE_TOPK_SIGMOID_H

#include "../operator_descriptor.h"

#include <stdbool.h>

/**
 * Chooses each token's K experts with the greatest sigmoid(logit) + correction_bias, which is optional. Their weights
 * are those sigmoids without the bias, divided by their sum if renormalize is set.
 *
 * The logits are [T, E], F16, BF16 or F32, with a last stride of 1; E is at most 8,192. The bias is a dense F32 [E].
 * topk_weights is F32 [T, K] and topk_indices is I32 [T, K], both dense. Choices come best first; of scores that are
 * equal in F32, that of the greater logit does, and then that of the lower expert.
 */
typedef struct InfiniopDescriptor *infiniopMoeTopkSigmoidDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateMoeTopkSigmoidDescriptor(
    infiniopHandle_t handle, infiniopMoeTopkSigmoidDescriptor_t *desc_ptr, infiniopTensorDescriptor_t topk_weights,
    infiniopTensorDescriptor_t topk_indices, infiniopTensorDescriptor_t gating_output,
    infiniopTensorDescriptor_t correction_bias, bool renormalize);

__INFINI_C __export infiniStatus_t infiniopGetMoeTopkSigmoidWorkspaceSize(infiniopMoeTopkSigmoidDescriptor_t desc,
                                                                          size_t *size);

__INFINI_C __export infiniStatus_t infiniopMoeTopkSigmoid(infiniopMoeTopkSigmoidDescriptor_t desc, void *workspace,
                                                          size_t workspace_size, void *topk_weights, void *topk_indices,
                                                          const void *gating_output, const void *correction_bias,
                                                          void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyMoeTopkSigmoidDescriptor(infiniopMoeTopkSigmoidDescriptor_t desc);

#endif
