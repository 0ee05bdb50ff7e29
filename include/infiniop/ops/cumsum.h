#ifndef INFINIOP_OPS_CUMSUM_H
#define INFINIOP_OPS_CUMSUM_H

#include "../operator_descriptor.h"

/**
 * The running sums of x along an axis, which may count from the end. Each includes its own element.
 *
 * y and x have one shape and any strides, and y may be x. They have one of the dtypes F16, BF16, F32 and F64, of which
 * the first two are summed in F32. Or else x is BOOL or any integer but U64, and y has its dtype or I64; those sums are
 * exact, and wrap.
 */
typedef struct InfiniopDescriptor *infiniopCumSumDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateCumSumDescriptor(infiniopHandle_t handle,
                                                                  infiniopCumSumDescriptor_t *desc_ptr,
                                                                  infiniopTensorDescriptor_t y,
                                                                  infiniopTensorDescriptor_t x, int axis);

__INFINI_C __export infiniStatus_t infiniopGetCumSumWorkspaceSize(infiniopCumSumDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopCumSum(infiniopCumSumDescriptor_t desc, void *workspace,
                                                  size_t workspace_size, void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyCumSumDescriptor(infiniopCumSumDescriptor_t desc);

#endif
