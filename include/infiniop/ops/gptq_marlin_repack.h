#ifndef INFINIOP_OPS_GPTQ_MARLIN_REPACK_H
#define INFINIOP_OPS_GPTQ_MARLIN_REPACK_H

#include "../operator_descriptor.h"

#include <stdbool.h>
#include <stdint.h>

/**
 * As AwqMarlinRepack, from GPTQ's layout: input is [K / p, N].
 *
 * With perm, I32 [K], row k of the output is row perm[k] of the input; one out of range is an error. An absent perm
 * has a NULL or an empty descriptor.
 */
typedef struct InfiniopDescriptor *infiniopGptqMarlinRepackDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateGptqMarlinRepackDescriptor(
    infiniopHandle_t handle, infiniopGptqMarlinRepackDescriptor_t *desc_ptr, infiniopTensorDescriptor_t output,
    infiniopTensorDescriptor_t input, infiniopTensorDescriptor_t perm, int64_t num_bits, bool is_a_8bit);

__INFINI_C __export infiniStatus_t infiniopGetGptqMarlinRepackWorkspaceSize(infiniopGptqMarlinRepackDescriptor_t desc,
                                                                            size_t *size);

__INFINI_C __export infiniStatus_t infiniopGptqMarlinRepack(infiniopGptqMarlinRepackDescriptor_t desc, void *workspace,
                                                            size_t workspace_size, void *output, const void *input,
                                                            const void *perm, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyGptqMarlinRepackDescriptor(infiniopGptqMarlinRepackDescriptor_t desc);

#endif
