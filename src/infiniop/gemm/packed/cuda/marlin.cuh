// 4-bit codes in Marlin's layout, where a lane's pack is its share of four 16 x 16 left operands of the tensor cores.
#pragma once

#include "infiniop/gemm/packed/cuda/columns.cuh"

namespace infini::packed {

// On pairs of 16-bit values. sm_80 has only the fused form for BF16.
template <class T> INFINI_INLINE U32 pairFma(U32 a, U32 b, U32 c) {
    U32 result;
    if constexpr (kSame<T, F16>) {
        asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
    } else {
        asm("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
    }
    return result;
}
inline constexpr U32 kPairSigns = 0x80008000;
template <class T> INFINI_INLINE U32 pairProduct(U32 a, U32 b) { return pairFma<T>(a, b, kPairSigns); }
template <class T> INFINI_INLINE U32 pairDifference(U32 a, U32 b) {
    return pairFma<T>(b, kSame<T, F16> ? 0xBC00BC00 : 0xBF80BF80, a);
}

// A lane's share of 128 rows of a tile of 64 columns, which have kGroups groups.
template <class T, int kGroups> struct MarlinStrip {
    static constexpr int kSizeK = kStripK, kColumns = kStripWidth;
    // A power of two whose last place is 1, so that a code in its low bits adds to it.
    static constexpr U32 kOffset = kSame<T, F16> ? 0x64006400 : 0x43004300;

    Pack<U32> codes[kSizeK / 16];
    Pack<T> scales[kGroups]; // Of every eighth column.
    U32 zeros[kGroups];

    static INFINI_INLINE const U32 *tileAt(const Format &format, const Weights &weights, int k, int firstColumn) {
        return static_cast<const U32 *>(weights.codes) + 2 * (I64(k >> 4) * format.columns + firstColumn);
    }

    // The number of the strip's i-th group.
    static INFINI_INLINE unsigned groupAt(const Format &format, int k, int i) {
        const unsigned row = k + i * (kSizeK / kGroups);
        return format.groupSize == kSizeK / kGroups ? row / (kSizeK / kGroups) : row / format.groupSize;
    }

    MarlinStrip() = default;
    INFINI_INLINE MarlinStrip(const Format &format, const Weights &weights, int k, int firstColumn) {
        const U32 *first = tileAt(format, weights, k, firstColumn) + threadIdx.x % 32 * 4;
#pragma unroll
        for (int u = 0; u < kSizeK / 16; ++u) codes[u] = loadOnce(first + U64(2 * u) * unsigned(format.columns));
#pragma unroll
        for (int i = 0; i < kGroups; ++i) {
            const I64 at = I64(groupAt(format, k, i)) * format.columns + firstColumn;
            readGroup(i, format, static_cast<const T *>(weights.scales) + at,
                      weights.zeros != nullptr ? static_cast<const U32 *>(weights.zeros) + U64(at) / 8 : nullptr);
        }
    }

    INFINI_INLINE void readGroup(int i, const Format &format, const T *itsScales, const U32 *itsZeros) {
        if (format.groups > 1) {
            scales[i] = loadAligned(itsScales + 8 * ownRow());
        } else {
            scales[i] = {};
#pragma unroll
            for (int c = 0; c < 8; ++c) scales[i].put(c, itsScales[channelPlace(8 * c + ownRow())]);
        }
        zeros[i] = itsZeros != nullptr ? itsZeros[ownRow()] : 0x11111111U * format.zero;
    }

    // Adds the product with tiles of 8 rows of x, divided by kShrinkage. rowsAt(tile, j) gives their j-th 32 elements.
    template <int kRowTiles, class RowsAt>
    INFINI_INLINE void addTo(Accumulator (&acc)[4][kRowTiles], RowsAt rowsAt) const {
        constexpr int kSteps = kSizeK / 16 / kGroups;
        Fragment rows[kRowTiles];
#pragma unroll
        for (int group = 0; group < kGroups; ++group) {
            // There are fewer accumulators to scale than weights.
            Accumulator ofGroup[4][kRowTiles] = {};
#pragma unroll
            for (int step = group * kSteps; step < (group + 1) * kSteps; ++step) {
#pragma unroll
                for (int r = 0; r < kRowTiles && step % 2 == 0; ++r) rows[r] = rowsAt(r, step / 2);
#pragma unroll
                for (int part = 0; part < 4; ++part) {
                    const Fragment decoded = unscaledAt(part, step);
#pragma unroll
                    for (int r = 0; r < kRowTiles; ++r) {
                        const U32 *words = rows[r].parts + step % 2 * 2;
                        multiplyAdd<T>(ofGroup[part][r], decoded, words[0], words[1]);
                    }
                }
            }
#pragma unroll
            for (int i = 0; i < 16 * kRowTiles; ++i) {
                const int part = i / 4 / kRowTiles, r = i / 4 % kRowTiles, s = i % 4;
                acc[part][r][s] = fmaf(ofGroup[part][r][s], scales[group][2 * part + s / 2], acc[part][r][s]);
            }
        }
    }

    // Columns from 16 * part on, and rows from 16 * step on.
    INFINI_INLINE Fragment fragmentAt(int part, int step) const {
        Fragment fragment;
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            const U32 zero = ofColumn(withOffset(zeros[groupOf(step)] >> 4 * part), i);
            const U32 code = withOffset(codes[step].words[part] >> 4 * (i % 2 * 2 + i / 2));
            fragment.parts[i] =
                pairProduct<T>(pairDifference<T>(code, zero), ofColumn(scales[groupOf(step)].words[part], i));
        }
        return fragment;
    }

    // The same without the scales, and divided by kShrinkage. Read as a subnormal number a code may lie in either half
    // of its byte, which saves two shifts in three.
    static constexpr float kShrinkage = kSame<T, F16> ? 512 : 64;
    INFINI_INLINE Fragment unscaledAt(int part, int step) const {
        constexpr U32 kOfLow = kSame<T, F16> ? 0x78007800 : 0x7F007F00,
                      kOfHigh = kSame<T, F16> ? 0x68006800 : 0x7D007D00;
        const U32 minusZeros = pairProduct<T>(zeros[groupOf(step)] >> 4 * part & 0x000F000F, kOfLow | kPairSigns);
        Fragment fragment;
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            const U32 code = codes[step].words[part] >> i % 2 * 8 & 0x000F000F << i / 2 * 4;
            fragment.parts[i] = pairFma<T>(code, i < 2 ? kOfLow : kOfHigh, ofColumn(minusZeros, i));
        }
        return fragment;
    }

    static INFINI_INLINE int groupOf(int step) { return step * kGroups / (kSizeK / 16); }
    // Of a value for each of the lane's two columns, that of a fragment's i-th part, twice.
    static INFINI_INLINE U32 ofColumn(U32 pair, int i) { return __byte_perm(pair, 0, i % 2 == 0 ? 0x1010 : 0x3232); }

    // The low four bits of each half. Written in C++, this takes two instructions.
    static INFINI_INLINE U32 withOffset(U32 word) {
        U32 pair;
        asm("lop3.b32 %0, %1, 0x000F000F, %2, 0xEA;" : "=r"(pair) : "r"(word), "r"(kOffset));
        return pair;
    }
};

} // namespace infini::packed
