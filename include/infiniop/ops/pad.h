#ifndef INFINIOP_OPS_PAD_H
#define INFINIOP_OPS_PAD_H

#include "../operator_descriptor.h"

/**
 * Pads x on any axes. pad is a host array of int in (before, after) pairs, the first for the last axis, and pad_size is
 * its size in bytes. It has 1 to rank pairs and no negative amount, and each extent of y is x's plus its pair.
 *
 * mode says what lies beyond the ends of an axis: "replicate" repeats the end; "circular" repeats the whole axis;
 * "reflect" mirrors it about the end, and needs amounts below the extent. With "constant" or NULL it is value,
 * rounded to the dtype; only then may a padded axis of x be empty. Any other mode is BAD_PARAM.
 *
 * x and y have one dtype (F16, BF16, F32 or F64) and any strides. Elements are copied bit for bit. Padding more than
 * three axes takes a workspace.
 */
typedef struct InfiniopDescriptor *infiniopPadDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreatePadDescriptor(infiniopHandle_t handle,
                                                               infiniopPadDescriptor_t *desc_ptr,
                                                               infiniopTensorDescriptor_t y,
                                                               infiniopTensorDescriptor_t x, void *pad, size_t pad_size,
                                                               const char *mode, double value);

__INFINI_C __export infiniStatus_t infiniopGetPadWorkspaceSize(infiniopPadDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopPad(infiniopPadDescriptor_t desc, void *workspace, size_t workspace_size,
                                               void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyPadDescriptor(infiniopPadDescriptor_t desc);

#endif
