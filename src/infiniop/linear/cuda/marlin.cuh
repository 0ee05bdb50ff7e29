// 4-bit codes in Marlin's layout, where a lane's pack is its share of four 16 x 16 left operands of the tensor cores.
#pragma once

#include "infiniop/linear/cuda/columns.cuh"

namespace infini::linear {

// (a - b) * c on pairs.
template <class T> INFINI_INLINE U32 scaledDifference(U32 a, U32 b, U32 c) {
    U32 result;
    if constexpr (kSame<T, F16>) {
        asm("{ .reg .b32 t; sub.rn.f16x2 t, %1, %2; mul.rn.f16x2 %0, t, %3; }" : "=r"(result) : "r"(a), "r"(b), "r"(c));
    } else { // sm_80 has only the fused form.
        asm("{ .reg .b32 t; fma.rn.bf16x2 t, %2, %4, %1; fma.rn.bf16x2 %0, t, %3, %5; }"
            : "=r"(result)
            : "r"(a), "r"(b), "r"(c), "r"(0xBF80BF80), "r"(0x80008000));
    }
    return result;
}

// A lane's share of 128 rows of a tile of 64 columns, which have kGroups groups.
template <class T, int kGroups> struct MarlinStrip {
    static constexpr int kDepth = 128, kColumns = 64;
    // A power of two whose last place is 1, so that a code in its low bits adds to it.
    static constexpr U32 kOffset = kSame<T, F16> ? 0x64006400 : 0x43004300;

    Pack<U32> codes[kDepth / 16];
    Pack<T> scales[kGroups]; // Of every eighth column.
    U32 zeros[kGroups];

    static INFINI_INLINE const U32 *tileAt(const Format &format, const Matrix &matrix, int k, int firstColumn) {
        return static_cast<const U32 *>(matrix.codes) + 2 * (I64(k / 16) * format.columns + firstColumn);
    }

    INFINI_INLINE MarlinStrip(const Format &format, const Matrix &matrix, int k, int firstColumn) {
        const U32 *first = tileAt(format, matrix, k, firstColumn) + threadIdx.x % 32 * 4;
#pragma unroll
        for (int u = 0; u < kDepth / 16; ++u) codes[u] = loadOnce(first + u * 2 * I64(format.columns));
#pragma unroll
        for (int i = 0; i < kGroups; ++i) {
            const I64 at = I64(unsigned(k + i * (kDepth / kGroups)) / format.groupDepth) * format.columns + firstColumn;
            const T *ofGroup = static_cast<const T *>(matrix.scales) + at;
            if (format.groups > 1) {
                scales[i] = loadAligned(ofGroup + 8 * ownRow());
            } else {
                scales[i] = {};
#pragma unroll
                for (int c = 0; c < 8; ++c) scales[i].put(c, ofGroup[channelPlace(8 * c + ownRow())]);
            }
            zeros[i] = matrix.zeros != nullptr ? static_cast<const U32 *>(matrix.zeros)[at / 8 + ownRow()]
                                               : 0x11111111U * format.zero;
        }
    }

    // A warp asks for another strip, which then needs no registers while it comes from memory.
    static INFINI_INLINE void prefetch(const Format &format, const Matrix &matrix, int k, int firstColumn) {
        const U32 *line = tileAt(format, matrix, k + 16 * ownRow(), firstColumn) + threadIdx.x % 4 * 32;
        if (k < format.depth) asm volatile("prefetch.global.L2 [%0];" ::"l"(line));
    }

    // Columns from 16 * part on, and rows from 16 * step on.
    INFINI_INLINE Fragment fragmentAt(int part, int step) const {
        const int group = step * kGroups / (kDepth / 16);
        Fragment fragment;
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            const U32 twice = i % 2 == 0 ? 0x1010 : 0x3232;
            const U32 zero = __byte_perm(withOffset(zeros[group] >> 4 * part), 0, twice);
            fragment.parts[i] = scaledDifference<T>(withOffset(codes[step].words[part] >> 4 * (i % 2 * 2 + i / 2)),
                                                    zero, __byte_perm(scales[group].words[part], 0, twice));
        }
        return fragment;
    }

    // The low four bits of each half. Written in C++, this takes two instructions.
    static INFINI_INLINE U32 withOffset(U32 word) {
        U32 pair;
        asm("lop3.b32 %0, %1, 0x000F000F, %2, 0xEA;" : "=r"(pair) : "r"(word), "r"(kOffset));
        return pair;
    }
};

} // namespace infini::linear
