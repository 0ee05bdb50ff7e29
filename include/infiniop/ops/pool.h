#ifndef INFINIOP_OPS_POOL_H
#define INFINIOP_OPS_POOL_H

#include "../operator_descriptor.h"

#include <stdint.h>

/**
 * Zero is the usual choice for each member but `size`. An array has an entry for each spatial axis, the outermost
 * first; the rest are ignored. Later versions may add members at the end.
 */
typedef struct {
    size_t size;     /**< sizeof(infiniopPoolOptions_t). Members that the library lacks must be 0. */
    int64_t maximum; /**< 1 for maxima, 0 for means. */
    int64_t kernel[3];
    int64_t strides[3];   /**< 0 is the kernel's size. */
    int64_t dilations[3]; /**< 0 is 1. Only for maxima. */
    int64_t pads[3];      /**< At both ends, and at most half of the kernel. */
    int64_t ceil_mode;    /**< 0 or 1. What a window has beyond the padding never counts in a mean. */
    int64_t exclude_pads; /**< 1 leaves the padding out of a mean's divisor. */
    int64_t divisor;      /**< Unless 0, the divisor of every mean. */
} infiniopPoolOptions_t;

/**
 * The maxima or the means of windows along the 1, 2 or 3 spatial axes of x, which is [N, C, in...]. y is [N, C,
 * out...]. They have one dtype (F16, BF16, F32 or F64) and any strides, and no spatial extent of 0.
 *
 * out = (in + 2 * pad - dilation * (kernel - 1) - 1) / stride + 1. With ceil_mode the quotient is rounded up, unless
 * the last window would then start beyond x. The padding is zeros for a mean, and never wins a maximum; NaN does.
 *
 * If `options` is NULL or has no kernel, the pooling is adaptive: y may have any extents, and output o covers the
 * inputs from floor(o * in / out) to before ceil((o + 1) * in / out). Then only `maximum` may be set.
 */
typedef struct InfiniopDescriptor *infiniopPoolDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreatePoolDescriptor(infiniopHandle_t handle,
                                                                infiniopPoolDescriptor_t *desc_ptr,
                                                                infiniopTensorDescriptor_t y,
                                                                infiniopTensorDescriptor_t x,
                                                                const infiniopPoolOptions_t *options);

__INFINI_C __export infiniStatus_t infiniopGetPoolWorkspaceSize(infiniopPoolDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopPool(infiniopPoolDescriptor_t desc, void *workspace, size_t workspace_size,
                                                void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyPoolDescriptor(infiniopPoolDescriptor_t desc);

#endif
