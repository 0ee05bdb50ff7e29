#ifndef INFINIOP_OPS_ROPE_H
#define INFINIOP_OPS_ROPE_H

#include "../operator_descriptor.h"

typedef enum {
    INFINIOP_ROPE_ALGO_GPT_J = 0,    /* Pair i is the elements 2i and 2i + 1. */
    INFINIOP_ROPE_ALGO_GPT_NEOX = 1, /* Pair i is the elements i and i + D / 2. */
    INFINIOP_ROPE_ALGO_COUNT = 2,
} infiniopRoPEAlgo_t;

/**
 * Rotary position embedding. In each head of a token at position p, the i-th pair (u, v) becomes (u * c - v * s, u * s
 * + v * c), with s = sin_table[p, i] and c = cos_table[p, i].
 *
 * x and y are [S, H, D] or [B, S, H, D] with an even D, and the tables are [P, D / 2]. They have one dtype (F16, BF16,
 * F32 or F64) and any strides. y may be x. To rotate a part of each head, pass a view of that part.
 *
 * pos_ids is [S], [1, S] or [B, S], of any integer dtype. A position outside [0, P) is an error.
 */
typedef struct InfiniopDescriptor *infiniopRoPEDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateRoPEDescriptor(
    infiniopHandle_t handle, infiniopRoPEDescriptor_t *desc_ptr, infiniopTensorDescriptor_t y,
    infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t pos_ids, infiniopTensorDescriptor_t sin_table,
    infiniopTensorDescriptor_t cos_table, infiniopRoPEAlgo_t algo);

__INFINI_C __export infiniStatus_t infiniopGetRoPEWorkspaceSize(infiniopRoPEDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopRoPE(infiniopRoPEDescriptor_t desc, void *workspace, size_t workspace_size,
                                                void *y, const void *x, const void *pos_ids, const void *sin_table,
                                                const void *cos_table, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyRoPEDescriptor(infiniopRoPEDescriptor_t desc);

#endif
