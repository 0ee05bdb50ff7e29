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
#if INFINI_CONVERTS_F8
#pragma unroll
    for (int i = 0; i < 2; ++i) { // The instruction reads either half of a word, which a shift in C++ would hide.
        asm("{ .reg .b16 low, high; mov.b32 {low, high}, %2; cvt.rn.f16x2.e4m3x2 %0, low; cvt.rn.f16x2.e4m3x2 %1, high; }"
            : "=r"(pack.words[2 * i]), "=r"(pack.words[2 * i + 1])
            : "r"(i == 0 ? low : high));
    }
#else
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        // The fields in F16's places are 256 times too small. Only the code of NaN carries into the highest exponent
        // bit.
        const U32 codes = __byte_perm(i < 2 ? low : high, 0, i % 2 == 0 ? 0x1404 : 0x3424),
                  magnitudes = codes >> 1 & 0x3F803F80;
        const U32 small = codes & 0x80008000 | magnitudes | magnitudes + 0x00800080 & 0x40004000;
        asm("mul.rn.f16x2 %0, %1, %2;" : "=r"(pack.words[i]) : "r"(small), "r"(0x5C005C00));
    }
#endif
    return pack;
}

} // namespace infini
