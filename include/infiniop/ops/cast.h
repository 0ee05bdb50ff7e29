#ifndef INFINIOP_OPS_CAST_H
#define INFINIOP_OPS_CAST_H

#include "../operator_descriptor.h"

/**
 * y = x, from any real dtype to any other. They have one shape, and any strides.
 *
 * Floats round to nearest even; those of fewer than 32 bits by way of F32, as in PyTorch. F8 is E4M3, which has no
 * infinity, and saturates at 448. A float becomes an integer by truncation: NaN gives 0, and the result saturates at
 * the ends of I64, or for U64 at its greatest value. Integers wrap. BOOL is x != 0, and BYTE is U8.
 */
typedef struct InfiniopDescriptor *infiniopCastDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateCastDescriptor(infiniopHandle_t handle,
                                                                infiniopCastDescriptor_t *desc_ptr,
                                                                infiniopTensorDescriptor_t y,
                                                                infiniopTensorDescriptor_t x);

__INFINI_C __export infiniStatus_t infiniopGetCastWorkspaceSize(infiniopCastDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopCast(infiniopCastDescriptor_t desc, void *workspace, size_t workspace_size,
                                                void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyCastDescriptor(infiniopCastDescriptor_t desc);

#endif
