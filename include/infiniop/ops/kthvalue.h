#ifndef INFINIOP_OPS_KTHVALUE_H
#define INFINIOP_OPS_KTHVALUE_H

#include "../operator_descriptor.h"

/**
 * The k-th smallest element along `dim`, and its position. k counts from 1, and `dim` may count from the end. Equal
 * elements rank in the order of their positions, NaN ranks last, and -0 equals 0.
 *
 * input and values have one dtype (F16, BF16, F32, F64, I32, I64, U32 or U64), and indices is I32 or I64. The outputs
 * have the shape of input without `dim`, or with an extent of 1 there if `keepdim` is not 0. For a vector they may
 * always be [1]. All take any strides.
 */
typedef struct InfiniopDescriptor *infiniopKthvalueDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateKthvalueDescriptor(
    infiniopHandle_t handle, infiniopKthvalueDescriptor_t *desc_ptr, infiniopTensorDescriptor_t values,
    infiniopTensorDescriptor_t indices, infiniopTensorDescriptor_t input, int k, int dim, int keepdim);

__INFINI_C __export infiniStatus_t infiniopGetKthvalueWorkspaceSize(infiniopKthvalueDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopKthvalue(infiniopKthvalueDescriptor_t desc, void *workspace,
                                                    size_t workspace_size, void *values, void *indices,
                                                    const void *input, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyKthvalueDescriptor(infiniopKthvalueDescriptor_t desc);

#endif
