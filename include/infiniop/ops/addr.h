#ifndef INFINIOP_OPS_ADDR_H
#define INFINIOP_OPS_ADDR_H

#include "../operator_descriptor.h"

/**
 * out[i, j] = beta * input[i, j] + alpha * vec1[i] * vec2[j]. With beta = 0 the values of input are ignored, even NaN.
 *
 * vec1 is [N], vec2 is [M], and input and out are [N, M]. They have one dtype (F16, BF16, F32 or F64) and any strides.
 * out may be input.
 */
typedef struct InfiniopDescriptor *infiniopAddrDescriptor_t;

__INFINI_C __export infiniStatus_t
infiniopCreateAddrDescriptor(infiniopHandle_t handle, infiniopAddrDescriptor_t *desc_ptr,
                             infiniopTensorDescriptor_t out, infiniopTensorDescriptor_t input,
                             infiniopTensorDescriptor_t vec1, infiniopTensorDescriptor_t vec2, float beta, float alpha);

__INFINI_C __export infiniStatus_t infiniopGetAddrWorkspaceSize(infiniopAddrDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopAddr(infiniopAddrDescriptor_t desc, void *workspace, size_t workspace_size,
                                                void *out, const void *input, const void *vec1, const void *vec2,
                                                void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyAddrDescriptor(infiniopAddrDescriptor_t desc);

#endif
