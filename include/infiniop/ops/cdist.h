#ifndef INFINIOP_OPS_CDIST_H
#define INFINIOP_OPS_CDIST_H

#include "../operator_descriptor.h"

/**
 * y[i, j] = sum(|x1[i] - x2[j]|^p)^(1/p), from the differences themselves, so that nearby points keep their precision.
 *
 * x1 is [M, D], x2 is [N, D] and y is [M, N]. Each may have a batch dimension in front: y sets its size, and an input
 * without one, or with a batch of 1, is shared. All have one dtype (F16, BF16, F32 or F64) and any strides. p is not
 * negative; 0 counts the coordinates that differ, NaN aside, and infinity gives the largest difference.
 */
typedef struct InfiniopDescriptor *infiniopCdistDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateCdistDescriptor(infiniopHandle_t handle,
                                                                 infiniopCdistDescriptor_t *desc_ptr,
                                                                 infiniopTensorDescriptor_t y_desc,
                                                                 infiniopTensorDescriptor_t x1_desc,
                                                                 infiniopTensorDescriptor_t x2_desc, double p);

__INFINI_C __export infiniStatus_t infiniopGetCdistWorkspaceSize(infiniopCdistDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopCdist(infiniopCdistDescriptor_t desc, void *workspace, size_t workspace_size,
                                                 void *y, const void *x1, const void *x2, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyCdistDescriptor(infiniopCdistDescriptor_t desc);

#endif
