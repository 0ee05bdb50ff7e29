#ifndef INFINIOP_OPS_TAN_H
#define INFINIOP_OPS_TAN_H

#include "../operator_descriptor.h"

/**
 * output = tan(input), for an angle in radians.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: within 5 ulp, and 1 ulp in F16 and BF16.
 */
typedef struct InfiniopDescriptor *infiniopTanDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateTanDescriptor(infiniopHandle_t handle,
                                                               infiniopTanDescriptor_t *desc_ptr,
                                                               infiniopTensorDescriptor_t output,
                                                               infiniopTensorDescriptor_t input);

__INFINI_C __export infiniStatus_t infiniopGetTanWorkspaceSize(infiniopTanDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopTan(infiniopTanDescriptor_t desc, void *workspace, size_t workspace_size,
                                               void *output, const void *input, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyTanDescriptor(infiniopTanDescriptor_t desc);

#endif
