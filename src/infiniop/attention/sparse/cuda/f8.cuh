#pragma once

#include "infiniop/attention/sparse/cuda/params.h"
#include "infiniop/devices/nvidia/cuda/f8.cuh"
#include "infiniop/devices/nvidia/cuda/mma.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"

namespace infini::sparse {

// Four words, at any multiple of 4 bytes.
INFINI_INLINE Pack<U32> loadWords(const void *at) { return Slot<U32>(0, 4).load(static_cast<const U32 *>(at), 1); }
template <class T> INFINI_INLINE Pack<T> loadEight(const void *tensor, I64 offset) {
    return Slot<T>(0, 8).load(static_cast<const T *>(tensor) + offset, 1);
}

} // namespace infini::sparse
