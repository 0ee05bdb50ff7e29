#ifndef INFINIOP_OPS_RMS_NORM_H
#define INFINIOP_OPS_RMS_NORM_H

#include "../operator_descriptor.h"

/**
 * y = x / sqrt(mean(x^2) + epsilon) * w, with the mean over the last dimension.
 *
 * x and y are [..., D] of one dtype (F16, BF16, F32 or F64), and w is [D]; all have any strides. For F16 and BF16 data
 * w is F16, BF16 or F32; otherwise it has the data's dtype. y may be x. epsilon is not negative.
 */
typedef struct InfiniopDescriptor *infiniopRMSNormDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateRMSNormDescriptor(infiniopHandle_t handle,
                                                                   infiniopRMSNormDescriptor_t *desc_ptr,
                                                                   infiniopTensorDescriptor_t y,
                                                                   infiniopTensorDescriptor_t x,
                                                                   infiniopTensorDescriptor_t w, float epsilon);

__INFINI_C __export infiniStatus_t infiniopGetRMSNormWorkspaceSize(infiniopRMSNormDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopRMSNorm(infiniopRMSNormDescriptor_t desc, void *workspace,
                                                   size_t workspace_size, void *y, const void *x, const void *w,
                                                   void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyRMSNormDescriptor(infiniopRMSNormDescriptor_t desc);

#endif
