#ifndef INFINIOP_OPS_AWQ_MARLIN_REPACK_H
#define INFINIOP_OPS_AWQ_MARLIN_REPACK_H

#include "../operator_descriptor.h"

#include <stdbool.h>
#include <stdint.h>

/**
 * Copies every code from AWQ's layout to Marlin's; docs/quantisation.md defines both. num_bits is 4 or 8, and p = 32 /
 * num_bits.
 *
 * input is [K, N / p] and output is [K / 16, 16 N / p], both dense I32. N is a multiple of 64 and K of 16. With
 * is_a_8bit the tiles are those for 8-bit activations, and K is a multiple of 32.
 */
typedef struct InfiniopDescriptor *infiniopAwqMarlinRepackDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateAwqMarlinRepackDescriptor(
    infiniopHandle_t handle, infiniopAwqMarlinRepackDescriptor_t *desc_ptr, infiniopTensorDescriptor_t output,
    infiniopTensorDescriptor_t input, int64_t num_bits, bool is_a_8bit);

__INFINI_C __export infiniStatus_t infiniopGetAwqMarlinRepackWorkspaceSize(infiniopAwqMarlinRepackDescriptor_t desc,
                                                                           size_t *size);

__INFINI_C __export infiniStatus_t infiniopAwqMarlinRepack(infiniopAwqMarlinRepackDescriptor_t desc, void *workspace,
                                                           size_t workspace_size, void *output, const void *input,
                                                           void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyAwqMarlinRepackDescriptor(infiniopAwqMarlinRepackDescriptor_t desc);

#endif
