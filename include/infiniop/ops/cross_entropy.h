#ifndef INFINIOP_OPS_CROSS_ENTROPY_H
#define INFINIOP_OPS_CROSS_ENTROPY_H

#include "../operator_descriptor.h"

#define INFINIOP_IGNORE_INDEX (-100)

/**
 * y = log(sum(exp(x))) - x[target], with the classes along the last axis of x.
 *
 * x is [..., V] with V < 2^31, and y and target are [...]; all have any strides. x is F16, BF16, F32 or F64, and y has
 * its dtype, or F32 for a 16-bit x. target is I32 or I64. A target of INFINIOP_IGNORE_INDEX gives a loss of 0, and any
 * other outside [0, V) is an error.
 */
typedef struct InfiniopDescriptor *infiniopCrossEntropyDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateCrossEntropyDescriptor(infiniopHandle_t handle,
                                                                        infiniopCrossEntropyDescriptor_t *desc_ptr,
                                                                        infiniopTensorDescriptor_t y_desc,
                                                                        infiniopTensorDescriptor_t x_desc,
                                                                        infiniopTensorDescriptor_t target_desc);

__INFINI_C __export infiniStatus_t infiniopGetCrossEntropyWorkspaceSize(infiniopCrossEntropyDescriptor_t desc,
                                                                        size_t *size);

__INFINI_C __export infiniStatus_t infiniopCrossEntropy(infiniopCrossEntropyDescriptor_t desc, void *workspace,
                                                        size_t workspace_size, void *y, const void *x,
                                                        const void *target, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyCrossEntropyDescriptor(infiniopCrossEntropyDescriptor_t desc);

#endif
