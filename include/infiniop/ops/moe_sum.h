#ifndef INFINIOP_OPS_MOE_SUM_H
#define INFINIOP_OPS_MOE_SUM_H

#include "../operator_descriptor.h"

/**
 * output[t, h] = the sum over j of input[t, j, h], rounded once. input is [T, K, H] and output is [T, H], of one
 * floating-point dtype and any strides.
 */
typedef struct InfiniopDescriptor *infiniopMoeSumDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateMoeSumDescriptor(infiniopHandle_t handle,
                                                                  infiniopMoeSumDescriptor_t *desc_ptr,
                                                                  infiniopTensorDescriptor_t output,
                                                                  infiniopTensorDescriptor_t input);

__INFINI_C __export infiniStatus_t infiniopGetMoeSumWorkspaceSize(infiniopMoeSumDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopMoeSum(infiniopMoeSumDescriptor_t desc, void *workspace,
                                                  size_t workspace_size, void *output, const void *input, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyMoeSumDescriptor(infiniopMoeSumDescriptor_t desc);

#endif
