// Moves codes and activations into the order that a product needs.
#pragma once

#include "infiniop/linear/cuda/columns.cuh"

namespace infini::linear {

// A block brings a region into shared memory as it is packed, and picks its tiles' codes from there.
template <Packing kFrom, Packing kTo, int kBits>
__global__ __launch_bounds__(kConvertThreads) void repack(const __grid_constant__ ExpandParams params,
                                                          const int *const rows) {
    constexpr bool kIsAwq = kFrom == Packing::kAwq;
    constexpr int kPerWord = 32 / kBits, kWords = kRepackedDepth * kRepackedWidth / kPerWord;
    constexpr int kLineWords = kIsAwq ? kRepackedWidth / kPerWord : kRepackedWidth, kPitch = kLineWords + 1;
    constexpr int kTileDepth = kTo == Packing::kMarlin ? 16 : 32, kTileWidth = 1024 / kTileDepth,
                  kTileWords = 1024 / kPerWord;
    __shared__ U32 region[kWords / kLineWords * kPitch];
    const int depth = params.format.depth, columns = params.format.columns;
    const Format source{kFrom, kBits, depth, columns}, target{kTo, kBits};
    const Division at = divide(blockIdx.x, params.across);
    const int firstRow = int(at.quotient) * kRepackedDepth, firstColumn = int(at.remainder) * kRepackedWidth;
    const U32 *codes = static_cast<const U32 *>(params.matrix.codes);
    awaitPreviousKernel();

    U32 words[kWords / kConvertThreads] = {};
#pragma unroll
    for (int u = 0; u < kWords / kConvertThreads; ++u) {
        const int i = u * kConvertThreads + threadIdx.x;
        const int k = firstRow + i / kLineWords * (kIsAwq ? 1 : kPerWord),
                  n = firstColumn + i % kLineWords * (kIsAwq ? kPerWord : 1);
        if (k >= depth || n >= columns) continue;
        if (kIsAwq || rows == nullptr) {
            words[u] = codes[U64(source.fieldOf(k, n)) / kPerWord];
        } else {
#pragma unroll
            for (int j = 0; j < kPerWord; ++j) {
                const int row = unsigned(rows[k + j]) < depth ? rows[k + j] : 0;
                words[u] |= source.fieldAt(codes, source.fieldOf(row, n)) << kBits * j;
            }
        }
    }
#pragma unroll
    for (int u = 0; u < kWords / kConvertThreads; ++u) {
        const int i = u * kConvertThreads + threadIdx.x;
        region[i / kLineWords * kPitch + i % kLineWords] = words[u];
    }
    __syncthreads();

    // A warp for each tile. The place of a code is the sum of its lane's, and of its own in the lane.
    constexpr int kAcross = kRepackedWidth / kTileWidth;
    const int tile = threadIdx.x / 32, lane = threadIdx.x % 32;
    const int top = tile / kAcross * kTileDepth, left = tile % kAcross * kTileWidth;
    if (firstRow + top >= depth || firstColumn + left >= columns) return;
    const Format::Place ofLane = target.placeInTile(32 * lane);
    U32 *y =
        static_cast<U32 *>(params.y) + lane * kBits +
        (I64((firstRow + top) / kTileDepth) * (columns / kTileWidth) + (firstColumn + left) / kTileWidth) * kTileWords;
#pragma unroll
    for (int done = 0; done < kBits; done += 4) {
        Pack<U32> pack{};
#pragma unroll
        for (int i = 0; i < 4 * kPerWord; ++i) {
            const Format::Place own = target.placeInTile(done * kPerWord + i);
            const unsigned k = ofLane.k + own.k % kPerWord, n = ofLane.n;
            const U32 code =
                kIsAwq ? region[(top + ofLane.k + own.k) * kPitch + (left + own.n) / kPerWord + n / kPerWord] >>
                             kBits * source.interleaved(n % kPerWord)
                       : region[((top + own.k) / kPerWord + k / kPerWord) * kPitch + left + own.n + n] >>
                             kBits * (k % kPerWord);
            pack.words[i / kPerWord] |= (code & ((1 << kBits) - 1)) << kBits * (i % kPerWord);
        }
        Slot<U32>(done, kBits).store(pack, y, 1);
    }
}

// A thread for each element of y.
__global__ __launch_bounds__(kConvertThreads) void reorder(U16 *const y, const U16 *const x, const int *const columns,
                                                           const I64 count, const I64 xPitch, const Divisor depth) {
    const I64 index = I64(blockIdx.x) * kConvertThreads + threadIdx.x;
    const Division at = divide(index, depth);
    awaitPreviousKernel();
    if (index >= count) return;
    const int column = columns[at.remainder];
    y[index] = x[at.quotient * xPitch + (unsigned(column) < depth.value ? column : 0)];
}

} // namespace infini::linear
