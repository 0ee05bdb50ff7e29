// Writes weights out in a floating-point type.
#pragma once

#include "infiniop/gemm/mixed/cuda/decode.cuh"
#include "infiniop/gemm/packed/cuda/columns.cuh"

namespace infini::packed {

// As [N, K].
template <class Column, class T>
__global__ __launch_bounds__(kConvertThreads) void expandColumns(const __grid_constant__ ExpandParams params) {
    const Format &format = params.format;
    const I64 first = I64(blockIdx.x) * (kConvertThreads * kExpandedPacks) + threadIdx.x;
    const auto columnAt = [&](const Division &at) { return Column(format, params.weights, int(at.quotient)); };
    const auto lineAt = [&](const Division &at) { return static_cast<T *>(params.y) + at.quotient * format.sizeK; };
    awaitPreviousKernel();

    if (Column::kPacking == Packing::kMxfp4 && params.aligned) {
        Pack<T> packs[kExpandedPacks];
#pragma unroll
        for (int u = 0; u < kExpandedPacks; ++u) {
            const Division at = divide(min(first + u * kConvertThreads, params.count - 1), params.across);
            packs[u] = columnAt(at).template packAt<true>(format, int(at.remainder) * kPackSize<T>);
        }
#pragma unroll
        for (int u = 0; u < kExpandedPacks; ++u) {
            const I64 index = first + u * kConvertThreads;
            if (index < params.count) storeAligned(packs[u], static_cast<T *>(params.y) + index * kPackSize<T>);
        }
        return;
    }
#pragma unroll 1
    for (I64 index = first; index < min(first + kConvertThreads * kExpandedPacks, params.count);
         index += kConvertThreads) {
        const Division at = divide(index, params.across);
        const int k = int(at.remainder) * kPackSize<T>;
        Slot<T>(k, format.sizeK).store(columnAt(at).template packAt<false>(format, k), lineAt(at), 1);
    }
}

// As [K, N], from kAwq or kGptq with 4 bits. A thread has 8 rows of 8 columns.
template <Packing kPacking, class T>
__global__ __launch_bounds__(kConvertThreads) void expandRows(const __grid_constant__ ExpandParams params) {
    constexpr bool kIsAwq = kPacking == Packing::kAwq;
    Format format = params.format;
    format.packing = kPacking;
    format.bits = 4;
    const Weights &weights = params.weights;
    const I64 index = I64(blockIdx.x) * kConvertThreads + threadIdx.x;
    const Division at = divide(index, params.across);
    const int k = int(at.quotient) * 8, n = int(at.remainder) * 8;
    const I64 words = params.across.value;
    T *y = static_cast<T *>(params.y) + I64(k) * format.columns + n;
    awaitPreviousKernel();

    if (index >= params.count) return;
    if (!params.aligned || k + 8 > format.sizeK) {
#pragma unroll 1
        for (int i = 0; i < 64; ++i) {
            if (k + i / 8 < format.sizeK && n + i % 8 < format.columns)
                y[I64(i / 8) * format.columns + i % 8] = narrow<T>(format.weightAt(weights, k + i / 8, n + i % 8));
        }
        return;
    }
    const U32 *source = static_cast<const U32 *>(weights.codes) + k * words;
    Pack<U32> codes[2];
    int groups[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
        if (kIsAwq) codes[i / 4].words[i % 4] = source[i * words + at.remainder];
        if (!kIsAwq && i % 4 == 0) codes[i / 4] = loadAligned(source + n + i);
        groups[i] = format.groupOf(weights, k + i);
    }
    Pack<T> scales[8];
    U32 zeros[8];
#pragma unroll
    for (int r = 0; r < 8; ++r) {
        scales[r] = loadAligned(static_cast<const T *>(weights.scales) + I64(groups[r]) * format.columns + n);
        zeros[r] = static_cast<const U32 *>(weights.zeros)[groups[r] * words + at.remainder];
        if (!kIsAwq) zeros[r] = zerosOfGptq(zeros[r]);
    }
    // Adds the low four bits of each half to a power of two whose last place is 1.
    const auto withOffset = [](U32 word) {
        return mixed::selectBits(0x000F000F, word, mixed::pairOfPower<T>(kSame<T, F16> ? 10 : 7));
    };
#pragma unroll
    for (int r = 0; r < 8; ++r) {
        Pack<T> pack;
#pragma unroll
        for (int i = 0; i < 4; ++i) { // The columns 2i and 2i + 1
            const U32 *both = codes[i / 2].words + i % 2 * 2;
            const U32 code = kIsAwq ? codes[r / 4].words[r % 4] >> 4 * i
                                    : __byte_perm(both[0], both[1], r < 4 ? 0x5410 : 0x7632) >> r % 4 * 4;
            const U32 zero = kIsAwq ? withOffset(zeros[r] >> 4 * i) : withOffset((zeros[r] >> 8 * i & 0xFF) * 0x1001);
            pack.words[i] = mixed::pairProduct<T>(
                mixed::pairFma<T>(zero, mixed::pairOfPower<T>(0) | mixed::kPairSigns, withOffset(code)),
                scales[r].words[i]);
        }
        storeAligned(pack, y + I64(r) * format.columns);
    }
}

} // namespace infini::packed
