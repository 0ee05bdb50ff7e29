// Reads masks and biases for scores in the layout of mma.cuh. No load is behind a branch, so all are in flight
// together.
#pragma once

#include "infiniop/attention/cuda/params.h"
#include "infiniop/devices/nvidia/cuda/mma.cuh"

namespace infini::attention {

// A bit for each byte that is not 0.
INFINI_INLINE U32 bitsOfBytes(U32 bytes) {
    return ((((bytes & 0x7F7F7F7FU) + 0x7F7F7F7FU) | bytes) & 0x80808080U) * 0x00204081U >> 28;
}

// The lanes of a quad share their two rows, so each reads every fourth group of 8 keys and passes it on as bits.
template <int kCount>
INFINI_INLINE void hideMaskedKeys(Accumulator (&scores)[kCount], const U8 *const (&rows)[2], I64 stride, int firstKey,
                                  int keys) {
    constexpr int kGroups = (kCount + 3) / 4, kWords = (kGroups + 3) / 4;
    const int ownKey = firstKey + threadIdx.x % 4 * 8;
    U32 bits[2][kWords] = {};
    if (stride == 1 && (reinterpret_cast<U64>(rows[0]) | reinterpret_cast<U64>(rows[1]) | firstKey | keys) % 8 == 0) {
#pragma unroll
        for (int i = 0; i < 2 * kGroups; ++i) {
            const int key = ownKey + i / 2 * 32;
            const uint2 bytes = key < keys ? *reinterpret_cast<const uint2 *>(rows[i % 2] + key) : uint2{};
            bits[i % 2][i / 8] |= (bitsOfBytes(bytes.x) | bitsOfBytes(bytes.y) << 4) << i / 2 % 4 * 8;
        }
    } else {
#pragma unroll 2
        for (int k = 0; k < 8; ++k) {
#pragma unroll
            for (int i = 0; i < 2 * kGroups; ++i) {
                const int key = ownKey + i / 2 * 32 + k;
                const U8 byte = key < keys ? rows[i % 2][key * stride] : 0;
                bits[i % 2][i / 8] |= U32(byte != 0) << (i / 2 % 4 * 8 + k);
            }
        }
    }
#pragma unroll
    for (int r = 0; r < 2; ++r) {
#pragma unroll
        for (int source = 0; source < 4 * kWords; ++source) {
            const U32 seen = __shfl_sync(~0U, bits[r][source / 4], source % 4, 4) >> ownColumn();
#pragma unroll
            for (int j = 0; j < 8; ++j) {
                const int i = source / 4 * 16 + j / 2 * 4 + source % 4;
                if (i < kCount && (seen >> (j / 2 * 8 + j % 2) & 1) == 0)
                    scores[i % kCount][2 * r + j % 2] = hiddenScore();
            }
        }
    }
}

// 0 outside the row's range.
template <unsigned kMay> INFINI_INLINE float loadBias(const RowScores<kMay> &row, int key) {
    const bool reads = row.range.has(key), isWide = row.biasType == RealType::kF32;
    const char *at = static_cast<const char *>(row.bias) + key * (row.maskStride * (isWide ? 4 : 2));
    U32 bits;
    asm volatile("{ .reg .pred wide, narrow; setp.ne.b32 wide, %2, 0; setp.ne.b32 narrow, %3, 0; mov.b32 %0, 0;"
                 "@wide ld.global.u32 %0, [%1]; @narrow ld.global.u16 %0, [%1]; }"
                 : "=&r"(bits)
                 : "l"(at), "r"(int(reads && isWide)), "r"(int(reads && !isWide)));
    const float fromF16 = Pack<F16>{{bits}}[0];
    return row.biasType == RealType::kF16 ? fromF16 : __uint_as_float(bits << (isWide ? 0 : 16));
}

} // namespace infini::attention
