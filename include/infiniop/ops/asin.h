#ifndef INFINIOP_OPS_ASIN_H
#define INFINIOP_OPS_ASIN_H

#include "../operator_descriptor.h"

/**
 * output = arcsin(input), which is NaN outside [-1, 1].
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: within 4 ulp, and 1 ulp in F16 and BF16.
 */
typedef struct InfiniopDescriptor *infiniopAsinDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateAsinDescriptor(infiniopHandle_t handle,
                                                                infiniopAsinDescriptor_t *desc_ptr,
                                                                infiniopTensorDescriptor_t output,
                                                                infiniopTensorDescriptor_t input);

__INFINI_C __export infiniStatus_t infiniopGetAsinWorkspaceSize(infiniopAsinDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopAsin(infiniopAsinDescriptor_t desc, void *workspace, size_t workspace_size,
                                                void *output, const void *input, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyAsinDescriptor(infiniopAsinDescriptor_t desc);

#endif
