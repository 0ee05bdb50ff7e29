// Moves codes and activations into the order that a product needs.
#pragma once

#include "common/indices-device.h"
#include "infiniop/gemm/packed/cuda/columns.cuh"

namespace infini::packed {

// A word of 4-bit Marlin. wordOf(field) is the source of a field, which is `shift` bits up in it; but in GPTQ's words,
// the last four fields lie just above the first four.
template <bool kIsAwq, class WordOf> INFINI_INLINE U32 pickedByBytes(int shift, WordOf wordOf) {
    const auto bytesOf = [&](int field) {
        return __byte_perm(wordOf(field), wordOf(field + 2), 0x4040 + shift / 8 * 0x1111);
    };
    U32 nibbles[2]; // Of the even fields and of the odd ones, in the low half of each byte.
#pragma unroll
    for (int odd = 0; odd < 2; ++odd) {
        nibbles[odd] = kIsAwq ? __byte_perm(bytesOf(odd), bytesOf(odd + 4), 0x5410) >> shift % 8
                              : __byte_perm(bytesOf(odd), bytesOf(odd) >> 4, 0x5410);
    }
    return (nibbles[0] & 0x0F0F0F0F) | (nibbles[1] << 4 & 0xF0F0F0F0);
}

// A block brings a region into shared memory as it is packed, and picks its tiles' codes from there.
template <Packing kFrom, Packing kTo, int kBits>
__global__ __launch_bounds__(kConvertThreads) void repack(const __grid_constant__ ExpandParams params,
                                                          const int *const rows) {
    constexpr bool kIsAwq = kFrom == Packing::kAwq;
    constexpr int kPerWord = 32 / kBits, kWords = kRepackedK * kRepackedWidth / kPerWord;
    constexpr int kLineWords = kIsAwq ? kRepackedWidth / kPerWord : kRepackedWidth, kPitch = kLineWords + 1;
    constexpr int kTileK = kTo == Packing::kMarlin ? 16 : 32, kTileWidth = 1024 / kTileK, kTileWords = 1024 / kPerWord;
    __shared__ U32 region[kWords / kLineWords * kPitch];
    const int sizeK = params.format.sizeK, columns = params.format.columns;
    const Format source{kFrom, kBits, sizeK, columns}, target{kTo, kBits};
    const Division at = divide(blockIdx.x, params.across);
    const int firstRow = int(at.quotient) * kRepackedK, firstColumn = int(at.remainder) * kRepackedWidth;
    const U32 *codes = static_cast<const U32 *>(params.weights.codes);
    awaitPreviousKernel();

    // A thread keeps its column, and goes down the lines of words.
    constexpr int kLinesAtOnce = kConvertThreads / kLineWords, kLoads = kWords / kConvertThreads,
                  kLineK = kIsAwq ? 1 : kPerWord;
    const int line = threadIdx.x / kLineWords, n = firstColumn + threadIdx.x % kLineWords * (kIsAwq ? kPerWord : 1);
    const int lines = n < columns ? (sizeK - firstRow) / kLineK - line : 0; // From its first on.
    U32 *staged = region + line * kPitch + threadIdx.x % kLineWords;
    if (kIsAwq || rows == nullptr) {
        const U32 *first = codes + U64(source.fieldOf(firstRow + line * kLineK, n)) / kPerWord;
        const unsigned pitch = kIsAwq ? columns / kPerWord : columns;
        U32 words[kLoads];
#pragma unroll
        for (int u = 0; u < kLoads; ++u) words[u] = u * kLinesAtOnce < lines ? first[U64(u * kLinesAtOnce) * pitch] : 0;
#pragma unroll
        for (int u = 0; u < kLoads; ++u) staged[u * kLinesAtOnce * kPitch] = words[u];
    } else {
#pragma unroll 2
        for (int u = 0; u < min(kLoads, lines); ++u) {
            U32 word = 0;
#pragma unroll
            for (int j = 0; j < kPerWord; ++j) {
                const int row = rows[firstRow + u * kPerWord + j];
                word |= source.fieldAt(codes, source.fieldOf(unsigned(row) < sizeK ? row : 0, n)) << kBits * j;
            }
            staged[u * kPitch] = word;
        }
    }
    __syncthreads();

    // A warp for each tile of a band. The place of a code is the sum of its lane's, and of its own in the lane.
    constexpr int kAcross = kRepackedWidth / kTileWidth;
    const unsigned tile = threadIdx.x / 32, lane = threadIdx.x % 32, left = tile % kAcross * kTileWidth;
    const Format::Place ofLane = target.placeInTile(32 * lane);
    if (firstColumn + left >= columns) return;
#pragma unroll 1
    for (unsigned top = tile / kAcross * kTileK; top < min(kRepackedK, sizeK - firstRow); top += 32) {
        const auto wordAt = [&](Format::Place own) {
            const unsigned k = ofLane.k + own.k % kPerWord, n = ofLane.n;
            return kIsAwq
                       ? region[(top + ofLane.k + own.k) * kPitch + left / kPerWord + own.n / kPerWord + n / kPerWord]
                       : region[(top / kPerWord + own.k / kPerWord + k / kPerWord) * kPitch + left + own.n + n];
        };
        const auto shiftOf = [&](Format::Place own) {
            return kBits *
                   (kIsAwq ? source.interleaved(unsigned(ofLane.n) % kPerWord) : unsigned(ofLane.k + own.k) % kPerWord);
        };
        U32 *y =
            static_cast<U32 *>(params.y) + lane * kBits +
            (I64((firstRow + top) / kTileK) * (columns / kTileWidth) + (firstColumn + left) / kTileWidth) * kTileWords;
#pragma unroll
        for (int done = 0; done < kBits; done += 4) {
            Pack<U32> pack{};
#pragma unroll
            for (int w = 0; w < 4; ++w) {
                const auto ownOf = [&](int field) { return target.placeInTile((done + w) * kPerWord + field); };
                if constexpr (kBits == 4 && kTo == Packing::kMarlin) {
                    pack.words[w] = pickedByBytes<kIsAwq>(shiftOf({}), [&](int field) { return wordAt(ownOf(field)); });
                } else {
#pragma unroll
                    for (int i = 0; i < kPerWord; ++i)
                        pack.words[w] |= (wordAt(ownOf(i)) >> shiftOf(ownOf(i)) & ((1 << kBits) - 1)) << kBits * i;
                }
            }
            Slot<U32>(done, kBits).store(pack, y, 1);
        }
    }
}

// A thread for each element of y.
__global__ __launch_bounds__(kConvertThreads) void reorder(U16 *const y, const U16 *const x, const int *const columns,
                                                           const I64 count, const I64 xPitch, const Divisor sizeK,
                                                           const __grid_constant__ IndexRange range) {
    const I64 index = I64(blockIdx.x) * kConvertThreads + threadIdx.x;
    const Division at = divide(index, sizeK);
    awaitPreviousKernel();
    if (index >= count) return;
    const int column = columns[at.remainder];
    y[index] = x[at.quotient * xPitch + (range.admits(column) ? column : 0)];
}

} // namespace infini::packed
