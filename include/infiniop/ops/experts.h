#ifndef INFINIOP_OPS_EXPERTS_H
#define INFINIOP_OPS_EXPERTS_H

#include "pack_weights.h"

typedef enum {
    INFINIOP_EXPERTS_SWIGLU = 0,     /**< silu(gate) * up */
    INFINIOP_EXPERTS_GEGLU = 1,      /**< gelu(gate) * up */
    INFINIOP_EXPERTS_GEGLU_TANH = 2, /**< The same, with the tanh approximation. */
    /** gpt-oss's: g * sigmoid(alpha * g) * (clamp(up, -limit, limit) + 1), where g = min(gate, limit). */
    INFINIOP_EXPERTS_CLAMPED_SWIGLU = 3,
} infiniopExpertsActivation_t;

/** Set it to zeros, and then `size`. Zero is the usual value of every other member. */
typedef struct {
    size_t size;         /**< sizeof(infiniopExpertsOptions_t). Members that the library lacks must be 0. */
    int32_t activation;  /**< An infiniopExpertsActivation_t. */
    int32_t interleaved; /**< 1 if w1's outputs are gate and up in turns, as in gpt-oss. With 0 the gates come first. */
    float alpha, limit;  /**< Only for CLAMPED_SWIGLU, and positive. 0 is 1.702 for alpha, and 7 for limit. */
    infiniopPackedLayout_t w1_layout, w2_layout; /**< All zeros, unless that stack is packed. */
} infiniopExpertsOptions_t;

/**
 * A layer of E gated experts. Each of T tokens has K routes, and each route an expert e:
 *
 *     gate, up = input[t] @ w1[e]^T + b1[e]
 *     out[t] = the sum over the routes of topk_weights[t, k] * (activation(gate, up) @ w2[e]^T + b2[e])
 *
 *     out, input    [T, H] of one dtype: F16, BF16 or F32
 *     topk_ids      I32 or I64 [T, K]
 *     topk_weights  [T, K] in F16, BF16 or F32
 *     w1, w2        E matrices of [2 I, H], and of [H, I]. With w1_scales, w2_scales, b1 and b2, each is a stack as
 *                   GroupedGemm takes it: in the input's dtype, in F8 with scales, or packed.
 *     expert_map    optional, for expert parallelism: I32 or I64 [all experts]. Then e = expert_map[topk_ids[t, k]].
 *
 * A route whose id or e is negative adds nothing, and one that is too large is an error. K, H and I are 1 or more.
 * Strides are free, as in GroupedGemm. options may be NULL.
 *
 * The activation's result is rounded to the input's dtype, and all else is in F32 until out. Activations are never
 * quantised. The workspace grows with T K (H + I), and not with T E.
 */
typedef struct InfiniopDescriptor *infiniopExpertsDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateExpertsDescriptor(
    infiniopHandle_t handle, infiniopExpertsDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t input, infiniopTensorDescriptor_t topk_ids, infiniopTensorDescriptor_t topk_weights,
    infiniopTensorDescriptor_t w1, infiniopTensorDescriptor_t w2, infiniopTensorDescriptor_t w1_scales,
    infiniopTensorDescriptor_t w2_scales, infiniopTensorDescriptor_t b1, infiniopTensorDescriptor_t b2,
    infiniopTensorDescriptor_t expert_map, const infiniopExpertsOptions_t *options);

__INFINI_C __export infiniStatus_t infiniopGetExpertsWorkspaceSize(infiniopExpertsDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopExperts(infiniopExpertsDescriptor_t desc, void *workspace,
                                                   size_t workspace_size, void *out, const void *input,
                                                   const void *topk_ids, const void *topk_weights, const void *w1,
                                                   const void *w2, const void *w1_scales, const void *w2_scales,
                                                   const void *b1, const void *b2, const void *expert_map,
                                                   void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyExpertsDescriptor(infiniopExpertsDescriptor_t desc);

#endif
