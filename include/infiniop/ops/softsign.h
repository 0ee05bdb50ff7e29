#ifndef INFINIOP_OPS_SOFTSIGN_H
#define INFINIOP_OPS_SOFTSIGN_H

#include "../operator_descriptor.h"

/**
 * y = x / (1 + |x|), which is 1 or -1 at the infinities. For integers it is truncated, so it is always 0.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64, I32, I64. The output may be an input.
 * Accuracy: within 2 ulp, and 1 ulp in F16 and BF16.
 */
typedef struct InfiniopDescriptor *infiniopSoftsignDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateSoftsignDescriptor(infiniopHandle_t handle,
                                                                    infiniopSoftsignDescriptor_t *desc_ptr,
                                                                    infiniopTensorDescriptor_t y,
                                                                    infiniopTensorDescriptor_t x);

__INFINI_C __export infiniStatus_t infiniopGetSoftsignWorkspaceSize(infiniopSoftsignDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopSoftsign(infiniopSoftsignDescriptor_t desc, void *workspace,
                                                    size_t workspace_size, void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroySoftsignDescriptor(infiniopSoftsignDescriptor_t desc);

#endif
