#pragma once

#include "infiniop/devices/nvidia/cuda/pack.cuh"

namespace infini::quantize {

// The one-byte codes of a pack of T. If they are not `whole` and aligned, the first `count` move one by one.
template <class T> struct alignas(kPackSize<T>) Codes {
    static constexpr int kSize = kPackSize<T>;
    U32 words[kSize / 4];

    // code(i) saturates at the ends of I8.
    template <class Code> static INFINI_INLINE Codes ofIntegers(Code code) {
        Codes all{};
#pragma unroll
        for (int i = kSize - 2; i >= 0; i -= 2)
            asm("cvt.pack.sat.s8.s32.b32 %0, %1, %2, %0;" : "+r"(all.words[i / 4]) : "r"(code(i + 1)), "r"(code(i)));
        return all;
    }

    static INFINI_INLINE Codes load(const I8 *source, int count, bool whole) {
        Codes all{};
        if (whole) return count > 0 ? *reinterpret_cast<const Codes *>(source) : all;
#pragma unroll
        for (int i = 0; i < kSize; ++i) all.words[i / 4] |= i < count ? U32(U8(source[i])) << i % 4 * 8 : 0;
        return all;
    }

    INFINI_INLINE void store(I8 *destination, int count, bool whole) const {
        if (whole) {
            if (count > 0) *reinterpret_cast<Codes *>(destination) = *this;
            return;
        }
#pragma unroll
        for (int i = 0; i < kSize; ++i) {
            if (i < count) destination[i] = (*this)[i];
        }
    }

    INFINI_INLINE I8 operator[](int i) const { return I8(words[i / 4] >> i % 4 * 8); }
};

} // namespace infini::quantize
