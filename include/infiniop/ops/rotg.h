#ifndef INFINIOP_OPS_ROTG_H
#define INFINIOP_OPS_ROTG_H

#include "../operator_descriptor.h"

/**
 * Makes the rotation (c, s) that takes (x, y) to (r, 0), as BLAS does. r has the sign of whichever is larger in
 * magnitude, and that of y if they are equal.
 *
 * x receives r. y receives a code of the rotation: s if |x| > |y| or y = 0, and otherwise 1 / c, or 1 if c is 0. For y
 * = 0, c is 1 and s is 0. Each tensor is one element in device memory, and all have one dtype (F16, BF16, F32 or F64).
 */
typedef struct InfiniopDescriptor *infiniopRotgDescriptor_t;

__INFINI_C __export infiniStatus_t
infiniopCreateRotgDescriptor(infiniopHandle_t handle, infiniopRotgDescriptor_t *desc_ptr, infiniopTensorDescriptor_t x,
                             infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t c, infiniopTensorDescriptor_t s);

__INFINI_C __export infiniStatus_t infiniopGetRotgWorkspaceSize(infiniopRotgDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopRotg(infiniopRotgDescriptor_t desc, void *workspace, size_t workspace_size,
                                                void *x, void *y, void *c, void *s, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyRotgDescriptor(infiniopRotgDescriptor_t desc);

#endif
