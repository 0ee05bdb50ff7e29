#ifndef INFINIOP_OPS_FILL_H
#define INFINIOP_OPS_FILL_H

#include "../operator_descriptor.h"

/**
 * Sets every element of y, of any dtype and any strides, to a value that is given with each run.
 *
 * `value` is the host address of one element of `value_dtype`. If that is the dtype of y, it is copied bit for bit.
 * Otherwise it is I32, I64, U64, F32 or F64. It is then rounded once, to nearest even, for a floating-point or complex
 * y, and for an integer y it must be a whole number in range. For BOOL, anything but 0 is 1.
 */
typedef struct InfiniopDescriptor *infiniopFillDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateFillDescriptor(infiniopHandle_t handle,
                                                                infiniopFillDescriptor_t *desc_ptr,
                                                                infiniopTensorDescriptor_t y);

__INFINI_C __export infiniStatus_t infiniopGetFillWorkspaceSize(infiniopFillDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopFill(infiniopFillDescriptor_t desc, void *workspace, size_t workspace_size,
                                                void *y, const void *value, infiniDtype_t value_dtype, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyFillDescriptor(infiniopFillDescriptor_t desc);

#endif
