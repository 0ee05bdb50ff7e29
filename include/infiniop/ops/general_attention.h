#ifndef INFINIOP_OPS_GENERAL_ATTENTION_H
#define INFINIOP_OPS_GENERAL_ATTENTION_H

#include "../operator_descriptor.h"

#include <stdint.h>

/** Zero is the usual choice for each member but `size`. Later versions may add members at the end. */
typedef struct {
    size_t size;          /**< sizeof(infiniopAttentionOptions_t). Members that the library lacks must be 0. */
    float scale;          /**< 0 is 1 / sqrt(D). For a scale of zero, pass -0.0f. */
    float softcap;        /**< Positive, or 0 for none. */
    int32_t causal;       /**< 1 hides the keys j > p. */
    int32_t window_left;  /**< Hides j <= p - window_left: it counts the query's own key. 0 is no limit. */
    int32_t window_right; /**< Hides j >= p + window_right. 0 is no limit. */
    int32_t chunk;        /**< Hides j unless floor(j / chunk) = floor(p / chunk). 0 is no limit. */
    /**
     * NULL, or a fused expression without reductions that assigns s, such as "s = s - slope * abs(q_index - k_index)".
     * It may read the score s, the integers q_index (p), k_index (j), head and sequence, and the score_param_names.
     */
    const char *score_modifier;
    const char *score_param_names; /**< One for each row of score_params, separated by spaces. */
} infiniopAttentionOptions_t;

/**
 * Attention over N sequences, with options that all combine. A sequence has L keys and Q queries, which are its last
 * tokens: query i is at position p = L - Q + i. For head h, with g = h / (Hq / Hkv), key j has the score
 *
 *     s = scale * k_scale[g] * q[i, h] . k[j, g]
 *     s = softcap * tanh(s / softcap)
 *     s = s - alibi_slopes[h] * |j - p| + mask[i, h, j]
 *     s = score_modifier(s)
 *
 *     lse[i, h] = log(exp(sinks[h]) + the sum over the visible j of exp(s))
 *     out[i, h] = v_scale[g] * the sum over the visible j of exp(s - lse[i, h]) * v[j, g]
 *
 * A row that sees no key gets 0, and without a sink an lse of -inf. `options` and every tensor but out, q, k and v may
 * be NULL, which leaves out their part.
 *
 * Queries: q is [N, Hq, Q, D] of F16, BF16 or F32. With cum_seq_lens_q [N + 1] it is [T, Hq, D], and sequence n owns
 * the rows from cum_seq_lens_q[n] to before cum_seq_lens_q[n + 1]; other rows of out and lse are left unwritten. out is
 * like q with Dv for D, and lse is F32 without that axis. D and Dv are at most 576.
 *
 * Keys: k and v both have the dtype of q, or F8. v is like k with Dv for D, and k is one of
 *     dense   [N, Hkv, S, D], with L = seq_lens[n], or else S;
 *     packed  [S, Hkv, D], divided by cum_seq_lens_k [N + 1], without seq_lens;
 *     paged   [NB, Hkv, BS, D], with block_tables [N, W] and seq_lens: key j is row j % BS of block_tables[n, j / BS].
 * k_scale and v_scale are F32, and broadcast to [Hkv]. alibi_slopes is F32 [Hq], and sinks is [Hq] of F16, BF16 or F32.
 *
 * mask broadcasts to the shape of q with some K for D. K is 1, or at least every L. In BOOL, false hides a key. In F16,
 * BF16 or F32 it is added, and -inf hides a key. tree_mask is BOOL, and broadcasts to [N, Q, M] or [T, M]: false in
 * column m hides the new token m, which is key L - Q + m. It hides no other key. score_params is F32, [P] or [P, Hq],
 * with P up to 8.
 *
 * Any strides will do, except that the last is 1 in a packed out and in paged k and v. Indices have any integer dtype.
 * A negative length is 0. It is an error if a length exceeds S, W * BS or K, if cumulative lengths fall or leave their
 * tensor, or if a block in use is outside [0, NB).
 *
 * The keys in use run from the first that the window and the chunk leave to query 0, to L - 1. Other rows of k and v,
 * and table entries without a key in use, may hold anything. A hidden key that is in use needs a finite v, but no k.
 */
typedef struct InfiniopDescriptor *infiniopGeneralAttentionDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateGeneralAttentionDescriptor(
    infiniopHandle_t handle, infiniopGeneralAttentionDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t lse, infiniopTensorDescriptor_t q, infiniopTensorDescriptor_t k,
    infiniopTensorDescriptor_t v, infiniopTensorDescriptor_t seq_lens, infiniopTensorDescriptor_t block_tables,
    infiniopTensorDescriptor_t cum_seq_lens_q, infiniopTensorDescriptor_t cum_seq_lens_k,
    infiniopTensorDescriptor_t alibi_slopes, infiniopTensorDescriptor_t sinks, infiniopTensorDescriptor_t mask,
    infiniopTensorDescriptor_t tree_mask, infiniopTensorDescriptor_t k_scale, infiniopTensorDescriptor_t v_scale,
    infiniopTensorDescriptor_t score_params, const infiniopAttentionOptions_t *options);

__INFINI_C __export infiniStatus_t infiniopGetGeneralAttentionWorkspaceSize(infiniopGeneralAttentionDescriptor_t desc,
                                                                            size_t *size);

__INFINI_C __export infiniStatus_t infiniopGeneralAttention(infiniopGeneralAttentionDescriptor_t desc, void *workspace,
                                                            size_t workspace_size, void *out, void *lse, const void *q,
                                                            const void *k, const void *v, const void *seq_lens,
                                                            const void *block_tables, const void *cum_seq_lens_q,
                                                            const void *cum_seq_lens_k, const void *alibi_slopes,
                                                            const void *sinks, const void *mask, const void *tree_mask,
                                                            const void *k_scale, const void *v_scale,
                                                            const void *score_params, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyGeneralAttentionDescriptor(infiniopGeneralAttentionDescriptor_t desc);

#endif
