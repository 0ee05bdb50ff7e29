// Conversions to and from F8.
#pragma once

#include "common/reals-device.h"
#include "infiniop/devices/nvidia/cuda/pack.cuh"

// NVRTC 12.0 knows these conversions only on sm_90.
#define INFINI_CONVERTS_F8 (__CUDA_ARCH__ >= (__CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ == 0 ? 900 : 890))

namespace infini {

// The bytes of value(0) to value(3).
template <class Value> INFINI_INLINE U32 encodeFour(Value value) {
#if INFINI_CONVERTS_F8
    U32 word;
    asm("{ .reg .b16 low, high; cvt.rn.satfinite.e4m3x2.f32 low, %2, %1; cvt.rn.satfinite.e4m3x2.f32 high, %4, %3; mov.b32 %0, {low, high}; }"
        : "=r"(word)
        : "f"(value(0)), "f"(value(1)), "f"(value(2)), "f"(value(3)));
    return word;
#else
    return encodeF8(value(0)) | encodeF8(value(1)) << 8 | encodeF8(value(2)) << 16 | encodeF8(value(3)) << 24;
#endif
}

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

} // namespace infini
