#ifndef INFINIOP_OPS_TOPKSOFTMAX_H
#define INFINIOP_OPS_TOPKSOFTMAX_H

#include "../operator_descriptor.h"

/**
 * The topk greatest elements of the softmax of each row of x, best first, and their indices; of equal logits the lower
 * index comes first. If norm is not 0 they are divided by their sum.
 *
 * x is [T, E], F16, BF16 or F32, with a last stride of 1; E is at most 8,192. values is F32 [T, topk] and indices is
 * I32 [T, topk], both dense.
 */
typedef struct InfiniopDescriptor *infiniopTopksoftmaxDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateTopksoftmaxDescriptor(infiniopHandle_t handle,
                                                                       infiniopTopksoftmaxDescriptor_t *desc_ptr,
                                                                       infiniopTensorDescriptor_t x);

__INFINI_C __export infiniStatus_t infiniopGetTopksoftmaxWorkspaceSize(infiniopTopksoftmaxDescriptor_t desc,
                                                                       size_t *size);

__INFINI_C __export infiniStatus_t infiniopTopksoftmax(infiniopTopksoftmaxDescriptor_t desc, void *workspace,
                                                       size_t workspace_size, void *values, void *indices,
                                                       const void *x, size_t topk, int norm, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyTopksoftmaxDescriptor(infiniopTopksoftmaxDescriptor_t desc);

#endif
