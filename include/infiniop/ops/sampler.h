#ifndef INFINIOP_OPS_SAMPLER_H
#define INFINIOP_OPS_SAMPLER_H

#include "../operator_descriptor.h"

/**
 * Draws a token from each row of logits, as transformers does. Every parameter is a tensor with a value for each row,
 * so one captured graph serves all requests. Any tensor but tokens and logits may be absent, which leaves out its step.
 * In F32, and in this order:
 *
 *  1. logit_bias is added.
 *  2. With (r, f, p) from penalties and n from token_counts: where n != 0, x becomes x / r if it is positive and else
 *     x * r. Where n > 0, f * n + p is then subtracted. So n is how often the token has been generated, or -1 if it is
 *     only in the prompt.
 *  3. Token v is banned if bit v % 32 of bitmask[v / 32] is 0, as in XGrammar, or if x is NaN or -infinity.
 *  4. A token weighs exp((x - max(x)) / temperature), or nothing if that exponent is -80 or less. The tokens are ranked
 *     by falling x, and equal ones by index.
 *  5. top_k keeps the first k, and those equal to the k-th. A k below 1 keeps all.
 *  6. top_p keeps the fewest that have at least that share of the weight that top_k left. From 1 on it keeps all.
 *  7. min_p keeps those that weigh at least that much.
 *  8. The token is the first at which the running weight reaches u times the weight that is kept.
 *
 * u is uniforms[b], or else (w[0] * 2^20 + (w[1] >> 12) + 0.5) / 2^52, where w is Philox4x32-10 with the key seed and
 * the counter (offset, 0), low words first, for (seed, offset) = rng_state[b]. Give each step of a request another
 * offset. A row's token does not depend on the other rows or on its place among them.
 *
 * A row is greedy, and keeps only its first token, if temperature or top_p is 0, or top_k is 1. Without rng_state and
 * uniforms all rows are, and those three and min_p must be absent. A row whose tokens are all banned gives token 0.
 *
 * probs is the distribution that the token was drawn from. The log-probabilities are those of the model, as in vLLM:
 * the log-softmax of the logits before step 1, with NaN as -infinity. logprobs has that of the token, and top_tokens
 * and top_logprobs have the N greatest, in falling order.
 *
 *     tokens                       [B]                  any integer dtype that holds V - 1
 *     logprobs                     [B]                  F32
 *     top_tokens, top_logprobs     [B, N], N <= V       I32 or I64, and F32; both or neither
 *     probs                        [B, V]               F32
 *     logits                       [B, V]               F16, BF16 or F32
 *     temperature, top_p           [B]                  F32, not negative
 *     top_k                        [B]                  I32 or I64
 *     min_p, uniforms              [B]                  F32, from 0 to 1
 *     rng_state                    [B, 2]               I64 or U64; not with uniforms
 *     penalties                    [B, 3]               F32, within 10^9 of 0, with r > 0; needs token_counts
 *     token_counts                 [B, V]               I32; needs penalties
 *     logit_bias                   [B, V]               F32
 *     bitmask                      [B, ceil(V / 32)]    I32
 *
 * The inputs after logits broadcast to those shapes, and any strides will do. A parameter out of its range is an error,
 * which a GPU reports as it does an index out of range.
 */
typedef struct InfiniopDescriptor *infiniopSamplerDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateSamplerDescriptor(
    infiniopHandle_t handle, infiniopSamplerDescriptor_t *desc_ptr, infiniopTensorDescriptor_t tokens,
    infiniopTensorDescriptor_t logprobs, infiniopTensorDescriptor_t top_tokens, infiniopTensorDescriptor_t top_logprobs,
    infiniopTensorDescriptor_t probs, infiniopTensorDescriptor_t logits, infiniopTensorDescriptor_t temperature,
    infiniopTensorDescriptor_t top_k, infiniopTensorDescriptor_t top_p, infiniopTensorDescriptor_t min_p,
    infiniopTensorDescriptor_t rng_state, infiniopTensorDescriptor_t uniforms, infiniopTensorDescriptor_t penalties,
    infiniopTensorDescriptor_t token_counts, infiniopTensorDescriptor_t logit_bias, infiniopTensorDescriptor_t bitmask);

__INFINI_C __export infiniStatus_t infiniopGetSamplerWorkspaceSize(infiniopSamplerDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopSampler(
    infiniopSamplerDescriptor_t desc, void *workspace, size_t workspace_size, void *tokens, void *logprobs,
    void *top_tokens, void *top_logprobs, void *probs, const void *logits, const void *temperature, const void *top_k,
    const void *top_p, const void *min_p, const void *rng_state, const void *uniforms, const void *penalties,
    const void *token_counts, const void *logit_bias, const void *bitmask, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroySamplerDescriptor(infiniopSamplerDescriptor_t desc);

#endif
