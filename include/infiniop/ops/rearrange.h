#ifndef INFINIOP_OPS_REARRANGE_H
#define INFINIOP_OPS_REARRANGE_H

#include "../operator_descriptor.h"

/**
 * dst = src: a bit-exact copy between two layouts, such as a transpose or a broadcast.
 *
 * Both tensors have one shape, one dtype (any) and any strides. dst does not overlap src.
 */
typedef struct InfiniopDescriptor *infiniopRearrangeDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateRearrangeDescriptor(infiniopHandle_t handle,
                                                                     infiniopRearrangeDescriptor_t *desc_ptr,
                                                                     infiniopTensorDescriptor_t dst,
                                                                     infiniopTensorDescriptor_t src);

__INFINI_C __export infiniStatus_t infiniopRearrange(infiniopRearrangeDescriptor_t desc, void *dst, const void *src,
                                                     void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyRearrangeDescriptor(infiniopRearrangeDescriptor_t desc);

#endif
