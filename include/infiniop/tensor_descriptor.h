#ifndef INFINIOP_TENSOR_DESCRIPTOR_H
#define INFINIOP_TENSOR_DESCRIPTOR_H

#include "../infinicore.h"

/** A dtype, a shape and strides, without data or a device. It may be destroyed as soon as an operator is created. */
typedef struct InfiniopTensorDescriptor *infiniopTensorDescriptor_t;

/**
 * Copies `shape` and `strides`. Strides are signed and count elements; NULL means dense row-major. A stride of 0
 * broadcasts, and the stride of an extent of 1 is ignored. Rank 0 is a scalar, and extents of 0 are valid.
 * A rank above 64, or a size or span in bytes that overflows 63 bits, is refused.
 */
__INFINI_C __export infiniStatus_t infiniopCreateTensorDescriptor(infiniopTensorDescriptor_t *desc_ptr, size_t ndim,
                                                                  const size_t *shape, const ptrdiff_t *strides,
                                                                  infiniDtype_t dtype);

__INFINI_C __export infiniStatus_t infiniopDestroyTensorDescriptor(infiniopTensorDescriptor_t desc);

#endif
