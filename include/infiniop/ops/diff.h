#ifndef INFINIOP_OPS_DIFF_H
#define INFINIOP_OPS_DIFF_H

#include "../operator_descriptor.h"

/**
 * The n-th difference along `dim`, which may count from the end: x[i + 1] - x[i], taken n times, and rounded to the
 * dtype each time. n is at least 1.
 *
 * y has the shape of x with n fewer elements at `dim`, where at least one must be left. They have one dtype (F16, BF16,
 * F32 or F64) and any strides.
 */
typedef struct InfiniopDescriptor *infiniopDiffDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateDiffDescriptor(infiniopHandle_t handle,
                                                                infiniopDiffDescriptor_t *desc_ptr,
                                                                infiniopTensorDescriptor_t y,
                                                                infiniopTensorDescriptor_t x, int dim, int n);

__INFINI_C __export infiniStatus_t infiniopGetDiffWorkspaceSize(infiniopDiffDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopDiff(infiniopDiffDescriptor_t desc, void *workspace, size_t workspace_size,
                                                void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyDiffDescriptor(infiniopDiffDescriptor_t desc);

#endif
