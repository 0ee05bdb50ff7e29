#ifndef INFINIOP_OPS_SUM_H
#define INFINIOP_OPS_SUM_H

#include "../operator_descriptor.h"

#include <stdbool.h>

/**
 * output = the sum of input over the axes in dim. The sum of nothing is 0.
 *
 * Both tensors have one dtype (F16, BF16, F32 or F64) and any strides. 16-bit types are summed in F32 and rounded once.
 *
 * dim is a host array of dim_size distinct axis numbers in any order; with none, nothing is reduced. output has the
 * shape of input without those axes, or with extents of 1 there if keepdim is set.
 *
 * A run uses its own dim, or that of create if its own is NULL. It may name other axes that give the same output shape.
 * Create prepares for 128 such sets, which is all there are up to rank 9, and a run refuses any other. A run ignores
 * its keepdim.
 */
typedef struct InfiniopDescriptor *infiniopSumDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateSumDescriptor(infiniopHandle_t handle,
                                                               infiniopSumDescriptor_t *desc_ptr,
                                                               infiniopTensorDescriptor_t output_desc,
                                                               infiniopTensorDescriptor_t input_desc, size_t *dim,
                                                               size_t dim_size, bool keepdim);

__INFINI_C __export infiniStatus_t infiniopGetSumWorkspaceSize(infiniopSumDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopSum(infiniopSumDescriptor_t desc, void *workspace, size_t workspace_size,
                                               void *output, const void *input, size_t *dim, size_t dim_size,
                                               bool keepdim, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroySumDescriptor(infiniopSumDescriptor_t desc);

#endif
