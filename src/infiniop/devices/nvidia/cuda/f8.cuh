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
    for (int i = 0; i < 4; i += 2) {
        const U32 four = i == 0 ? low : high;
#if INFINI_CONVERTS_F8 // It reads either half of a register, with no shift.
        asm("{ .reg .b16 low, high; mov.b32 {low, high}, %2; cvt.rn.f16x2.e4m3x2 %0, low; cvt.rn.f16x2.e4m3x2 %1, high; }"
            : "=r"(pack.words[i]), "=r"(pack.words[i + 1])
            : "r"(four));
#else
        pack.words[i] = narrowPair<F16>(decodeF8(four), decodeF8(four >> 8));
        pack.words[i + 1] = narrowPair<F16>(decodeF8(four >> 16), decodeF8(four >> 24));
#endif
    }
    return pack;
}

} // namespace infini
