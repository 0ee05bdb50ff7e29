#ifndef INFINIOP_OPS_DEEPSEEK_MOE_H
#define INFINIOP_OPS_DEEPSEEK_MOE_H

#include "../operator_descriptor.h"

/**
 * The SWIGLU form of FusedMoe without biases, where each expert's matrices are separate allocations of the dtype of
 * hidden: a dense gate and up of [I, H], and a dense down of [H, I]. I is intermediate_size and E is num_experts; K is
 * 1 to E.
 *
 * infiniopDeepseekMoe takes three host arrays of E pointers, and has read them when it returns.
 * infiniopDeepseekMoeWithDevicePtrs takes the same arrays in device memory.
 */
typedef struct InfiniopDescriptor *infiniopDeepseekMoeDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateDeepseekMoeDescriptor(
    infiniopHandle_t handle, infiniopDeepseekMoeDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t hidden, infiniopTensorDescriptor_t topk_indices, infiniopTensorDescriptor_t topk_weights,
    size_t intermediate_size, size_t num_experts);

__INFINI_C __export infiniStatus_t infiniopGetDeepseekMoeWorkspaceSize(infiniopDeepseekMoeDescriptor_t desc,
                                                                       size_t *size);

__INFINI_C __export infiniStatus_t infiniopDeepseekMoe(infiniopDeepseekMoeDescriptor_t desc, void *workspace,
                                                       size_t workspace_size, void *out, const void *hidden,
                                                       const void *topk_indices, const void *topk_weights,
                                                       const void *const *gate_weights, const void *const *up_weights,
                                                       const void *const *down_weights, void *stream);

__INFINI_C __export infiniStatus_t infiniopDeepseekMoeWithDevicePtrs(
    infiniopDeepseekMoeDescriptor_t desc, void *workspace, size_t workspace_size, void *out, const void *hidden,
    const void *topk_indices, const void *topk_weights, const void *gate_weight_ptrs, const void *up_weight_ptrs,
    const void *down_weight_ptrs, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyDeepseekMoeDescriptor(infiniopDeepseekMoeDescriptor_t desc);

#endif
