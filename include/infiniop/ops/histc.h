#ifndef INFINIOP_OPS_HISTC_H
#define INFINIOP_OPS_HISTC_H

#include "../operator_descriptor.h"

#include <stdint.h>

/**
 * Counts the elements of x in `bins` equal bins from min_val to max_val. Both bounds are included; NaN and values
 * outside them are not counted. An element falls in bin trunc((x - min_val) * bins / (max_val - min_val)), or the last
 * if that is beyond it, evaluated in F32, or in F64 for F64.
 *
 * x is a vector of F16, BF16, F32 or F64, and y is [bins] in F32, with any strides. Counts are exact until they are
 * rounded to F32. bins is 1 to 2^30, and the bounds must be finite and in order: equal ones do not stand for the range
 * of the data.
 */
typedef struct InfiniopDescriptor *infiniopHistcDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateHistcDescriptor(infiniopHandle_t handle,
                                                                 infiniopHistcDescriptor_t *desc_ptr,
                                                                 infiniopTensorDescriptor_t y,
                                                                 infiniopTensorDescriptor_t x, int64_t bins,
                                                                 double min_val, double max_val);

__INFINI_C __export infiniStatus_t infiniopGetHistcWorkspaceSize(infiniopHistcDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopHistc(infiniopHistcDescriptor_t desc, void *workspace, size_t workspace_size,
                                                 void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyHistcDescriptor(infiniopHistcDescriptor_t desc);

#endif
