#ifndef INFINIOP_OPS_LOGADDEXP_H
#define INFINIOP_OPS_LOGADDEXP_H

#include "../operator_descriptor.h"

/**
 * c = ln(exp(a) + exp(b)), which does not overflow. Two equal infinities give that infinity.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: within 6 ulp, and 1 ulp in F16 and BF16. A result between -1 and 1 may have the error of a result of 1 in
 * F32 or F64.
 */
typedef struct InfiniopDescriptor *infiniopLogAddExpDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateLogAddExpDescriptor(infiniopHandle_t handle,
                                                                     infiniopLogAddExpDescriptor_t *desc_ptr,
                                                                     infiniopTensorDescriptor_t c,
                                                                     infiniopTensorDescriptor_t a,
                                                                     infiniopTensorDescriptor_t b);

__INFINI_C __export infiniStatus_t infiniopGetLogAddExpWorkspaceSize(infiniopLogAddExpDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopLogAddExp(infiniopLogAddExpDescriptor_t desc, void *workspace,
                                                     size_t workspace_size, void *c, const void *a, const void *b,
                                                     void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyLogAddExpDescriptor(infiniopLogAddExpDescriptor_t desc);

#endif
