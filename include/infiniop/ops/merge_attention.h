#ifndef INFINIOP_OPS_MERGE_ATTENTION_H
#define INFINIOP_OPS_MERGE_ATTENTION_H

#include "../operator_descriptor.h"

/**
 * Merges the results of attention over two disjoint sets of keys into the result over both:
 *
 *     lse = log(exp(lse_a) + exp(lse_b))
 *     out = exp(lse_a - lse) * out_a + exp(lse_b - lse) * out_b
 *
 * out, out_a and out_b are [..., D], of one dtype: F16, BF16 or F32. lse, lse_a and lse_b are [...] in F32: the natural
 * logarithm of each row's sum of exp(score). All have any strides. lse may be absent, with a NULL descriptor. out may
 * be out_a or out_b, and lse may be lse_a or lse_b.
 *
 * A part whose log-sum-exp is -inf saw no key, and its row may hold anything, NaN included. If both are, the row of out
 * is zeros and its lse is -inf.
 */
typedef struct InfiniopDescriptor *infiniopMergeAttentionDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateMergeAttentionDescriptor(
    infiniopHandle_t handle, infiniopMergeAttentionDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t lse, infiniopTensorDescriptor_t out_a, infiniopTensorDescriptor_t lse_a,
    infiniopTensorDescriptor_t out_b, infiniopTensorDescriptor_t lse_b);

__INFINI_C __export infiniStatus_t infiniopGetMergeAttentionWorkspaceSize(infiniopMergeAttentionDescriptor_t desc,
                                                                          size_t *size);

__INFINI_C __export infiniStatus_t infiniopMergeAttention(infiniopMergeAttentionDescriptor_t desc, void *workspace,
                                                          size_t workspace_size, void *out, void *lse,
                                                          const void *out_a, const void *lse_a, const void *out_b,
                                                          const void *lse_b, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyMergeAttentionDescriptor(infiniopMergeAttentionDescriptor_t desc);

#endif
