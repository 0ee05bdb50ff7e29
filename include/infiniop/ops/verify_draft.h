#ifndef INFINIOP_OPS_VERIFY_DRAFT_H
#define INFINIOP_OPS_VERIFY_DRAFT_H

#include "../operator_descriptor.h"

/**
 * Verifies drafts by rejection sampling, so that the tokens have the target's distribution whatever the draft's.
 *
 * With p = target_probs[b, i] and q = draft_probs[b, i], the draft token d at position i is accepted if
 * u[i] * q[d] < p[d]. The first that is not is replaced by a draw from max(p - q, 0), or from p if that is all zero. If
 * all n are accepted, one more token is drawn from target_probs[b, n]. A row of tokens has the accepted ones, the drawn
 * one, and then -1; num_accepted, which may be absent, counts the first kind.
 *
 * A negative draft token ends its draft, and one of V or more is an error. Without draft_probs, q is 1 at d and
 * otherwise 0, as for a greedy draft or n-grams. A probability that is negative or NaN counts as 0, and one above 1 as
 * 1. Sampler writes such distributions as its probs.
 *
 * A draw is the first token by index at which the running weight reaches u[K] of the total, or token 0 if there is no
 * weight. u[i] is made as in Sampler, with the counter (offset, i, 1), so it is independent of Sampler's numbers.
 *
 * tokens is [B, K + 1], num_accepted is [B] and draft_tokens is [B, K], each of I32 or I64. target_probs is
 * [B, K + 1, V] and draft_probs is [B, K, V], of F32. rng_state is I64 or U64, broadcasts to [B, 2], and has each row's
 * seed and offset. Any strides will do.
 */
typedef struct InfiniopDescriptor *infiniopVerifyDraftDescriptor_t;

__INFINI_C __export infiniStatus_t
infiniopCreateVerifyDraftDescriptor(infiniopHandle_t handle, infiniopVerifyDraftDescriptor_t *desc_ptr,
                                    infiniopTensorDescriptor_t tokens, infiniopTensorDescriptor_t num_accepted,
                                    infiniopTensorDescriptor_t target_probs, infiniopTensorDescriptor_t draft_tokens,
                                    infiniopTensorDescriptor_t draft_probs, infiniopTensorDescriptor_t rng_state);

__INFINI_C __export infiniStatus_t infiniopGetVerifyDraftWorkspaceSize(infiniopVerifyDraftDescriptor_t desc,
                                                                       size_t *size);

__INFINI_C __export infiniStatus_t infiniopVerifyDraft(infiniopVerifyDraftDescriptor_t desc, void *workspace,
                                                       size_t workspace_size, void *tokens, void *num_accepted,
                                                       const void *target_probs, const void *draft_tokens,
                                                       const void *draft_probs, const void *rng_state, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyVerifyDraftDescriptor(infiniopVerifyDraftDescriptor_t desc);

#endif
