#ifndef INFINIOP_OPS_VAR_H
#define INFINIOP_OPS_VAR_H

#include "../operator_descriptor.h"

#include <stdbool.h>

/**
 * var_output = sum((input - mean)^2) / n over the n elements along the axes in dim, or / (n - 1) if unbiased is set.
 *
 * Both tensors have one dtype (F16, BF16, F32 or F64) and any strides. The result is NaN if the divisor is not positive
 * or an element is not finite. A large mean costs no precision. dim and keepdim are as in sum.h, and a run must repeat
 * the unbiased of create.
 */
typedef struct InfiniopDescriptor *infiniopVarDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateVarDescriptor(infiniopHandle_t handle,
                                                               infiniopVarDescriptor_t *desc_ptr,
                                                               infiniopTensorDescriptor_t var_output_desc,
                                                               infiniopTensorDescriptor_t input_desc, size_t *dim,
                                                               size_t dim_size, bool unbiased, bool keepdim);

__INFINI_C __export infiniStatus_t infiniopGetVarWorkspaceSize(infiniopVarDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopVar(infiniopVarDescriptor_t desc, void *workspace, size_t workspace_size,
                                               void *var_output, const void *input, size_t *dim, size_t dim_size,
                                               bool unbiased, bool keepdim, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyVarDescriptor(infiniopVarDescriptor_t desc);

#endif
