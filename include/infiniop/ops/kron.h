#ifndef INFINIOP_OPS_KRON_H
#define INFINIOP_OPS_KRON_H

#include "../operator_descriptor.h"

/**
 * The Kronecker product. On each axis y's extent is the product of the other two, and with e the extent of x2, index i
 * of y stands for i / e of x1 and i % e of x2.
 *
 * The tensors have one rank, one dtype (F16, BF16, F32 or F64) and any strides.
 */
typedef struct InfiniopDescriptor *infiniopKronDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateKronDescriptor(infiniopHandle_t handle,
                                                                infiniopKronDescriptor_t *desc_ptr,
                                                                infiniopTensorDescriptor_t y,
                                                                infiniopTensorDescriptor_t x1,
                                                                infiniopTensorDescriptor_t x2);

__INFINI_C __export infiniStatus_t infiniopGetKronWorkspaceSize(infiniopKronDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopKron(infiniopKronDescriptor_t desc, void *workspace, size_t workspace_size,
                                                void *y, const void *x1, const void *x2, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyKronDescriptor(infiniopKronDescriptor_t desc);

#endif
