#ifndef INFINIOP_OPS_ROTMG_H
#define INFINIOP_OPS_ROTMG_H

#include "../operator_descriptor.h"

/**
 * Makes the param of rotm.h that takes (x1, y1) to (x1', 0) under the weights d1 and d2, as BLAS does, and updates d1,
 * d2 and x1. Weights are rescaled to lie between 2^-24 and 2^24, unless they are 0 or not finite.
 *
 * Only the flag and the entries that it does not imply are written. If d2 * y1 = 0 the flag is -2 and nothing else
 * changes. If d1 < 0, or no real rotation exists, the flag is -1 and all other results are 0.
 *
 * param is [5] and dense, and the others are one element each, all in device memory and of one dtype (F16, BF16, F32 or
 * F64). The arithmetic is in F64.
 */
typedef struct InfiniopDescriptor *infiniopRotmgDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateRotmgDescriptor(
    infiniopHandle_t handle, infiniopRotmgDescriptor_t *desc_ptr, infiniopTensorDescriptor_t d1,
    infiniopTensorDescriptor_t d2, infiniopTensorDescriptor_t x1, infiniopTensorDescriptor_t y1,
    infiniopTensorDescriptor_t param);

__INFINI_C __export infiniStatus_t infiniopGetRotmgWorkspaceSize(infiniopRotmgDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopRotmg(infiniopRotmgDescriptor_t desc, void *workspace, size_t workspace_size,
                                                 void *d1, void *d2, void *x1, const void *y1, void *param,
                                                 void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyRotmgDescriptor(infiniopRotmgDescriptor_t desc);

#endif
