#ifndef INFINIOP_OPS_FLOOR_DIVIDE_H
#define INFINIOP_OPS_FLOOR_DIVIDE_H

#include "../operator_descriptor.h"

/**
 * c = floor(a / b), of the exact quotient: 1 and 0.1 give 9, since that float is above a tenth. As in Python, an
 * infinite a gives NaN; over 0 it stays infinite. For integers a divisor of 0 gives 0, and the lowest value divided by
 * -1 wraps to itself.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64, I32, I64. The output may be an input.
 */
typedef struct InfiniopDescriptor *infiniopFloorDivideDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateFloorDivideDescriptor(infiniopHandle_t handle,
                                                                       infiniopFloorDivideDescriptor_t *desc_ptr,
                                                                       infiniopTensorDescriptor_t c,
                                                                       infiniopTensorDescriptor_t a,
                                                                       infiniopTensorDescriptor_t b);

__INFINI_C __export infiniStatus_t infiniopGetFloorDivideWorkspaceSize(infiniopFloorDivideDescriptor_t desc,
                                                                       size_t *size);

__INFINI_C __export infiniStatus_t infiniopFloorDivide(infiniopFloorDivideDescriptor_t desc, void *workspace,
                                                       size_t workspace_size, void *c, const void *a, const void *b,
                                                       void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyFloorDivideDescriptor(infiniopFloorDivideDescriptor_t desc);

#endif
