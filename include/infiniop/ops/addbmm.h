#ifndef INFINIOP_OPS_ADDBMM_H
#define INFINIOP_OPS_ADDBMM_H

#include "../operator_descriptor.h"

/**
 * out = beta * input + alpha * (the sum over b of batch1[b] @ batch2[b]). With beta = 0 the values of input are
 * ignored, even NaN. 16-bit types are summed in F32 over all batches, and rounded once.
 *
 * batch1 is [B, N, M], batch2 is [B, M, P], and input and out are [N, P]. They have one dtype (F16, BF16, F32 or F64)
 * and any strides. out may be input.
 */
typedef struct InfiniopDescriptor *infiniopAddbmmDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateAddbmmDescriptor(
    infiniopHandle_t handle, infiniopAddbmmDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out_desc,
    infiniopTensorDescriptor_t input_desc, infiniopTensorDescriptor_t batch1_desc,
    infiniopTensorDescriptor_t batch2_desc, float alpha, float beta);

__INFINI_C __export infiniStatus_t infiniopGetAddbmmWorkspaceSize(infiniopAddbmmDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopAddbmm(infiniopAddbmmDescriptor_t desc, void *workspace,
                                                  size_t workspace_size, void *output, const void *input,
                                                  const void *batch1, const void *batch2, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyAddbmmDescriptor(infiniopAddbmmDescriptor_t desc);

#endif
