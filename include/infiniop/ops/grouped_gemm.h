#ifndef INFINIOP_OPS_GROUPED_GEMM_H
#define INFINIOP_OPS_GROUPED_GEMM_H

#include "pack_weights.h"

/**
 * ScaledGemm by G matrices: the rows of x from offsets[g] up to offsets[g + 1] are multiplied by matrix g.
 *
 * offsets is I32 [G + 1], and is read on the device. It ascends within 0 to M; anything else is an error. A group may
 * be empty, and a row of y that is in no group becomes 0.
 *
 * y, which is not F8, x and x_scales are as for ScaledGemm. Its weights, weight_scales and bias gain a first dimension
 * of G > 0.
 *
 * `layout` is NULL, unless the matrices are packed. Then weights is dense U8 [G, layout->bytes], at a multiple of 4
 * bytes, and PackWeights has written each of its rows. x is not F8, there are no scales, and a weight may be rounded to
 * the dtype of x.
 */
typedef struct InfiniopDescriptor *infiniopGroupedGemmDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateGroupedGemmDescriptor(
    infiniopHandle_t handle, infiniopGroupedGemmDescriptor_t *desc_ptr, infiniopTensorDescriptor_t y,
    infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t weights, infiniopTensorDescriptor_t offsets,
    infiniopTensorDescriptor_t x_scales, infiniopTensorDescriptor_t weight_scales, infiniopTensorDescriptor_t bias,
    const infiniopPackedLayout_t *layout);

__INFINI_C __export infiniStatus_t infiniopGetGroupedGemmWorkspaceSize(infiniopGroupedGemmDescriptor_t desc,
                                                                       size_t *size);

__INFINI_C __export infiniStatus_t infiniopGroupedGemm(infiniopGroupedGemmDescriptor_t desc, void *workspace,
                                                       size_t workspace_size, void *y, const void *x,
                                                       const void *weights, const void *offsets, const void *x_scales,
                                                       const void *weight_scales, const void *bias, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyGroupedGemmDescriptor(infiniopGroupedGemmDescriptor_t desc);

#endif
