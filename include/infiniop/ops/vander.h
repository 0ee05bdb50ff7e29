#ifndef INFINIOP_OPS_VANDER_H
#define INFINIOP_OPS_VANDER_H

#include "../operator_descriptor.h"

/**
 * The Vandermonde matrix: output[i, j] = input[i]^(C - 1 - j), or input[i]^j if `increasing` is not 0. The zeroth power
 * of anything is 1.
 *
 * input is [R] and output is [R, C], where C is N if N > 0 and R otherwise. They have one dtype (F16, BF16, F32 or F64)
 * and any strides. Powers are running products, in F32 for 16-bit types.
 */
typedef struct InfiniopDescriptor *infiniopVanderDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateVanderDescriptor(infiniopHandle_t handle,
                                                                  infiniopVanderDescriptor_t *desc_ptr,
                                                                  infiniopTensorDescriptor_t output,
                                                                  infiniopTensorDescriptor_t input, int N,
                                                                  int increasing);

__INFINI_C __export infiniStatus_t infiniopGetVanderWorkspaceSize(infiniopVanderDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopVander(infiniopVanderDescriptor_t desc, void *workspace,
                                                  size_t workspace_size, void *output, const void *input, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyVanderDescriptor(infiniopVanderDescriptor_t desc);

#endif
