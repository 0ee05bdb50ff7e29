#ifndef INFINIOP_OPS_MOE_FUSED_GATE_H
#define INFINIOP_OPS_MOE_FUSED_GATE_H

#include "../operator_descriptor.h"

#include <stdbool.h>

/**
 * MoeTopkSigmoid within the best groups. The experts form num_expert_group equal runs, each scored by the sum of its
 * two greatest sigmoid(input) + bias, and only those of the best topk_group can be chosen. The weights are always
 * divided by their sum.
 *
 * The last S = num_fused_shared_experts of the K columns are not chosen: they have the indices E to E + S - 1, and the
 * weight 1 / routed_scaling_factor. With the last flag, all K weights are multiplied by that factor.
 */
typedef struct InfiniopDescriptor *infiniopMoeFusedGateDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateMoeFusedGateDescriptor(
    infiniopHandle_t handle, infiniopMoeFusedGateDescriptor_t *desc_ptr, infiniopTensorDescriptor_t topk_weights,
    infiniopTensorDescriptor_t topk_indices, infiniopTensorDescriptor_t input, infiniopTensorDescriptor_t bias,
    size_t num_expert_group, size_t topk_group, size_t num_fused_shared_experts, float routed_scaling_factor,
    bool apply_routed_scaling_factor_on_output);

__INFINI_C __export infiniStatus_t infiniopGetMoeFusedGateWorkspaceSize(infiniopMoeFusedGateDescriptor_t desc,
                                                                        size_t *size);

__INFINI_C __export infiniStatus_t infiniopMoeFusedGate(infiniopMoeFusedGateDescriptor_t desc, void *workspace,
                                                        size_t workspace_size, void *topk_weights, void *topk_indices,
                                                        const void *input, const void *bias, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyMoeFusedGateDescriptor(infiniopMoeFusedGateDescriptor_t desc);

#endif
