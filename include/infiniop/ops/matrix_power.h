#ifndef INFINIOP_OPS_MATRIX_POWER_H
#define INFINIOP_OPS_MATRIX_POWER_H

#include "../operator_descriptor.h"

/**
 * y = the matrix product of n copies of x, by repeated squaring. n = 0 gives the identity, and a negative n is refused.
 *
 * x and y are [N, N], with one dtype (F16, BF16, F32 or F64) and any strides. For 16-bit types every product but the
 * result is kept in F32.
 */
typedef struct InfiniopDescriptor *infiniopMatrixPowerDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateMatrixPowerDescriptor(infiniopHandle_t handle,
                                                                       infiniopMatrixPowerDescriptor_t *desc_ptr,
                                                                       infiniopTensorDescriptor_t y,
                                                                       infiniopTensorDescriptor_t x, int n);

__INFINI_C __export infiniStatus_t infiniopGetMatrixPowerWorkspaceSize(infiniopMatrixPowerDescriptor_t desc,
                                                                       size_t *size);

__INFINI_C __export infiniStatus_t infiniopMatrixPower(infiniopMatrixPowerDescriptor_t desc, void *workspace,
                                                       size_t workspace_size, void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyMatrixPowerDescriptor(infiniopMatrixPowerDescriptor_t desc);

#endif
