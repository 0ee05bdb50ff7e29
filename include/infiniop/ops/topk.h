#ifndef INFINIOP_OPS_TOPK_H
#define INFINIOP_OPS_TOPK_H

#include "../operator_descriptor.h"

#include <stdbool.h>

/**
 * The k largest or smallest elements along `dim`, and their positions. They always come best first, whatever `sorted`
 * says. Equal elements come in the order of their positions, NaN counts as the largest, and -0 equals 0.
 *
 * input and values_output have one dtype (F16, BF16, F32, F64, I32, I64, U32 or U64), and indices_output is I32 or I64.
 * The outputs have the shape of input with the extent k at `dim`, and k may be 0. All take any strides. A run must
 * repeat the k, dim and largest of create.
 */
typedef struct InfiniopDescriptor *infiniopTopKDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateTopKDescriptor(infiniopHandle_t handle,
                                                                infiniopTopKDescriptor_t *desc_ptr,
                                                                infiniopTensorDescriptor_t values_output_desc,
                                                                infiniopTensorDescriptor_t indices_output_desc,
                                                                infiniopTensorDescriptor_t input_desc, size_t k,
                                                                size_t dim, bool largest, bool sorted);

__INFINI_C __export infiniStatus_t infiniopGetTopKWorkspaceSize(infiniopTopKDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopTopK(infiniopTopKDescriptor_t desc, void *workspace, size_t workspace_size,
                                                void *values_output, void *indices_output, const void *input, size_t k,
                                                size_t dim, bool largest, bool sorted, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyTopKDescriptor(infiniopTopKDescriptor_t desc);

#endif
