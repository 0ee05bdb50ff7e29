#ifndef INFINIOP_OPS_HARDSWISH_H
#define INFINIOP_OPS_HARDSWISH_H

#include "../operator_descriptor.h"

/**
 * output = input * min(max(input + 3, 0), 6) / 6, which is -0 at -infinity.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: within 3 ulp, and 1 ulp in F16 and BF16.
 */
typedef struct InfiniopDescriptor *infiniopHardSwishDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateHardSwishDescriptor(infiniopHandle_t handle,
                                                                     infiniopHardSwishDescriptor_t *desc_ptr,
                                                                     infiniopTensorDescriptor_t output,
                                                                     infiniopTensorDescriptor_t input);

__INFINI_C __export infiniStatus_t infiniopGetHardSwishWorkspaceSize(infiniopHardSwishDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopHardSwish(infiniopHardSwishDescriptor_t desc, void *workspace,
                                                     size_t workspace_size, void *output, const void *input,
                                                     void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyHardSwishDescriptor(infiniopHardSwishDescriptor_t desc);

#endif
