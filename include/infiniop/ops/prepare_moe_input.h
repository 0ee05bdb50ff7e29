#ifndef INFINIOP_OPS_PREPARE_MOE_INPUT_H
#define INFINIOP_OPS_PREPARE_MOE_INPUT_H

#include "../operator_descriptor.h"

/**
 * Sorts the routes t * K + j of topk_ids, [T, K], by expert, in ascending order within each, and writes the tables of
 * two grouped products. Routes with a negative id are left out, and an id of E or more is an error. With c the number
 * of an expert's routes:
 *
 *   expert_offsets      [E + 1]          the running sum of c, from 0
 *   blockscale_offsets  [E + 1]          the same with each c rounded up to a multiple of 128; optional
 *   problem_sizes1      [E, 3] or [3 E]  (c, 2 n, k)
 *   problem_sizes2      [E, 3] or [3 E]  (c, k, n)
 *   input_permutation   T * K or more    the token t at each sorted position
 *   output_permutation  T * K or more    the sorted position of each route
 *
 * All are dense I32, and E is at most 8,192. Entries that stand for nothing are not written.
 */
typedef struct InfiniopDescriptor *infiniopPrepareMoeInputDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreatePrepareMoeInputDescriptor(
    infiniopHandle_t handle, infiniopPrepareMoeInputDescriptor_t *desc_ptr, infiniopTensorDescriptor_t expert_offsets,
    infiniopTensorDescriptor_t blockscale_offsets, infiniopTensorDescriptor_t problem_sizes1,
    infiniopTensorDescriptor_t problem_sizes2, infiniopTensorDescriptor_t input_permutation,
    infiniopTensorDescriptor_t output_permutation, infiniopTensorDescriptor_t topk_ids, size_t num_experts, size_t n,
    size_t k);

__INFINI_C __export infiniStatus_t infiniopGetPrepareMoeInputWorkspaceSize(infiniopPrepareMoeInputDescriptor_t desc,
                                                                           size_t *size);

__INFINI_C __export infiniStatus_t infiniopPrepareMoeInput(infiniopPrepareMoeInputDescriptor_t desc, void *workspace,
                                                           size_t workspace_size, void *expert_offsets,
                                                           void *blockscale_offsets, void *problem_sizes1,
                                                           void *problem_sizes2, void *input_permutation,
                                                           void *output_permutation, const void *topk_ids,
                                                           void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyPrepareMoeInputDescriptor(infiniopPrepareMoeInputDescriptor_t desc);

#endif
