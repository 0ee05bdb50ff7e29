#ifndef INFINIOP_OPS_FUSED_MOE_H
#define INFINIOP_OPS_FUSED_MOE_H

#include "../operator_descriptor.h"

typedef enum {
    INFINIOP_FUSED_MOE_ACT_SILU = 0,    /* silu(h) */
    INFINIOP_FUSED_MOE_ACT_SWIGLU = 1,  /* silu(g) * u */
    INFINIOP_FUSED_MOE_ACT_SITUGLU = 2, /* 4 tanh(g / 4) * sigmoid(g) * 25 tanh(u / 25) */
} infiniopFusedMoeActivation_t;

/**
 * A layer of experts. For each choice j of token t, with e = token_selected_experts[t, j]: h = w1[e] @ input[t] +
 * b1[e], and y = w2[e] @ activation(h) + b2[e]. out[t] is the sum of token_final_scales[t, j] * y. The activation is
 * rounded to the dtype, and all else stays in F32. A negative choice adds nothing, and one of E or more is an error.
 *
 * out and input are [T, H], F16, BF16 or F32, with a last stride of 1. The choices are I32 [T, K] and their scales F32
 * [T, K]. w1 is [E, C, H], w2 is [E, H, I], and the optional b1 and b2 are [E, C] and [E, H], of the dtype of input; E
 * is at most 8,192. C is I for SILU, and otherwise 2 I, with the gates g before the ups u. All these are dense.
 */
typedef struct InfiniopDescriptor *infiniopFusedMoeDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateFusedMoeDescriptor(
    infiniopHandle_t handle, infiniopFusedMoeDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t input, infiniopTensorDescriptor_t token_selected_experts,
    infiniopTensorDescriptor_t token_final_scales, infiniopTensorDescriptor_t w1, infiniopTensorDescriptor_t w2,
    infiniopTensorDescriptor_t b1, infiniopTensorDescriptor_t b2, infiniopFusedMoeActivation_t activation);

__INFINI_C __export infiniStatus_t infiniopGetFusedMoeWorkspaceSize(infiniopFusedMoeDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopFusedMoe(infiniopFusedMoeDescriptor_t desc, void *workspace,
                                                    size_t workspace_size, void *out, const void *input,
                                                    const void *token_selected_experts, const void *token_final_scales,
                                                    const void *w1, const void *w2, const void *b1, const void *b2,
                                                    void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyFusedMoeDescriptor(infiniopFusedMoeDescriptor_t desc);

#endif
