#ifndef INFINIOP_OPS_VAR_MEAN_H
#define INFINIOP_OPS_VAR_MEAN_H

#include "../operator_descriptor.h"

#include <stdbool.h>

/**
 * The variance as in var.h, and the mean of the same elements, in one pass.
 *
 * The outputs have one shape. All tensors have one dtype (F16, BF16, F32 or F64) and any strides. The mean is NaN if
 * there is no element, or one that is not finite.
 */
typedef struct InfiniopDescriptor *infiniopVarMeanDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateVarMeanDescriptor(infiniopHandle_t handle,
                                                                   infiniopVarMeanDescriptor_t *desc_ptr,
                                                                   infiniopTensorDescriptor_t var_output_desc,
                                                                   infiniopTensorDescriptor_t mean_output_desc,
                                                                   infiniopTensorDescriptor_t input_desc, size_t *dim,
                                                                   size_t dim_size, bool unbiased, bool keepdim);

__INFINI_C __export infiniStatus_t infiniopGetVarMeanWorkspaceSize(infiniopVarMeanDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopVarMean(infiniopVarMeanDescriptor_t desc, void *workspace,
                                                   size_t workspace_size, void *var_output, void *mean_output,
                                                   const void *input, size_t *dim, size_t dim_size, bool unbiased,
                                                   bool keepdim, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyVarMeanDescriptor(infiniopVarMeanDescriptor_t desc);

#endif
