#ifndef INFINIOP_OPS_MROPE_H
#define INFINIOP_OPS_MROPE_H

#include "../operator_descriptor.h"

#include <stdbool.h>

/**
 * Rotary position embedding of q and k with three axes of position: time, height and width. With R = rotary_dim / 2,
 * the elements i and i + R of each head are rotated as in RoPE, by the tables' row positions[axis(i), token]. The rest
 * of the head is copied.
 *
 * The sections are positive and sum to R. They follow each other, unless `interleaved`: then axis(i) is 1 if i % 3 == 1
 * and i < 3 * section_h, 2 if i % 3 == 2 and i < 3 * section_w, and otherwise 0.
 *
 * q and q_out are [N, Hq * head_size], k and k_out are [N, Hkv * head_size], and cos and sin are [P, R]. They have one
 * dtype (F16, BF16, F32 or F64) and any strides. q_out may be q, and k_out may be k. positions is [3, N], or [N] for
 * all axes alike, of any integer dtype. A position outside [0, P) is an error.
 */
typedef struct InfiniopDescriptor *infiniopMRoPEDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateMRoPEDescriptor(
    infiniopHandle_t handle, infiniopMRoPEDescriptor_t *desc_ptr, infiniopTensorDescriptor_t q_out,
    infiniopTensorDescriptor_t k_out, infiniopTensorDescriptor_t q, infiniopTensorDescriptor_t k,
    infiniopTensorDescriptor_t cos, infiniopTensorDescriptor_t sin, infiniopTensorDescriptor_t positions, int head_size,
    int rotary_dim, int section_t, int section_h, int section_w, bool interleaved);

__INFINI_C __export infiniStatus_t infiniopGetMRoPEWorkspaceSize(infiniopMRoPEDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopMRoPE(infiniopMRoPEDescriptor_t desc, void *workspace, size_t workspace_size,
                                                 void *q_out, void *k_out, const void *q, const void *k,
                                                 const void *cos, const void *sin, const void *positions, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyMRoPEDescriptor(infiniopMRoPEDescriptor_t desc);

#endif
