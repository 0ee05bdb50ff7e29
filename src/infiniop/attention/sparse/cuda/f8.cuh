#pragma once

#include "infiniop/attention/sparse/cuda/params.h"
#include "infiniop/devices/nvidia/cuda/encode.cuh"
#include "infiniop/devices/nvidia/cuda/mma.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"

namespace infini::sparse {

// F16 holds every F8.
INFINI_INLINE Pack<F16> decodeEight(U32 low, U32 high) {
    Pack<F16> pack;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        const U16 pair = U16((i < 2 ? low : high) >> i % 2 * 16);
#if INFINI_CONVERTS_F8
        asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pack.words[i]) : "h"(pair));
#else
        pack.words[i] = narrowPair<F16>(decodeF8(pair), decodeF8(pair >> 8));
#endif
    }
    return pack;
}

// Four words, at any multiple of 4 bytes.
INFINI_INLINE Pack<U32> loadWords(const void *at) { return Slot<U32>(0, 4).load(static_cast<const U32 *>(at), 1); }
template <class T> INFINI_INLINE Pack<T> loadEight(const void *tensor, I64 offset) {
    return Slot<T>(0, 8).load(static_cast<const T *>(tensor) + offset, 1);
}

} // namespace infini::sparse
