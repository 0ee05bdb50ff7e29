#ifndef INFINIOP_OPS_LOGCUMSUMEXP_H
#define INFINIOP_OPS_LOGCUMSUMEXP_H

#include "../operator_descriptor.h"

/**
 * y[i] = log(the sum of exp(x[j]) over j <= i) along `axis`, which may count from the end. A non-zero `exclusive`
 * leaves out j = i, and a non-zero `reverse` sums over j >= i instead. Large values do not overflow, and a sum of
 * nothing, or of nothing but -inf, gives -inf.
 *
 * x and y have one shape, one dtype (F16, BF16, F32 or F64) and any strides. y may be x.
 */
typedef struct InfiniopDescriptor *infiniopLogCumSumExpDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateLogCumSumExpDescriptor(infiniopHandle_t handle,
                                                                        infiniopLogCumSumExpDescriptor_t *desc_ptr,
                                                                        infiniopTensorDescriptor_t y,
                                                                        infiniopTensorDescriptor_t x, int axis,
                                                                        int exclusive, int reverse);

__INFINI_C __export infiniStatus_t infiniopGetLogCumSumExpWorkspaceSize(infiniopLogCumSumExpDescriptor_t desc,
                                                                        size_t *size);

__INFINI_C __export infiniStatus_t infiniopLogCumSumExp(infiniopLogCumSumExpDescriptor_t desc, void *workspace,
                                                        size_t workspace_size, void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyLogCumSumExpDescriptor(infiniopLogCumSumExpDescriptor_t desc);

#endif
