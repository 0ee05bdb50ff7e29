// What the GEMV kernels on tensor cores share. They swap the operands: 16 columns of weights are mma's left one, and 8
// rows of activations its right one. The warps of a block split K, and reduce their accumulators in shared memory.
#pragma once

#include "infiniop/devices/nvidia/cuda/mma.cuh"

namespace infini::gemm {

// The pack of a row or column from k on, with zeros beyond its end. kAligned promises whole aligned packs.
template <bool kAligned, class T> INFINI_INLINE Pack<T> loadPack(const T *line, int k, int sizeK) {
    if constexpr (kAligned) return k < sizeK ? loadAligned(line + k) : Pack<T>{};
    return Slot<T>(k, sizeK).load(line, 1);
}

// The same for weights, which should not push the activations out of the L1 cache.
template <bool kAligned, class T> INFINI_INLINE Pack<T> loadPackOnce(const T *line, int k, int sizeK) {
    if constexpr (kAligned) return k < sizeK ? loadOnce(line + k) : Pack<T>{};
    return loadPack<false>(line, k, sizeK);
}

// Calls visit(row, column, value) for the lane's accumulators of kParts groups of 16 columns by kRowTiles of 8 rows.
template <class Acc, int kParts, int kRowTiles, class Visit>
INFINI_INLINE void forEachAccumulator(const Acc (&acc)[kParts][kRowTiles][4], Visit visit) {
#pragma unroll
    for (int i = 0; i < kParts * kRowTiles * 4; ++i) {
        const int part = i / 4 / kRowTiles, r = i / 4 % kRowTiles, s = i % 4;
        visit(8 * r + ownColumn() + s % 2, 16 * part + s / 2 * 8 + ownRow(), acc[part][r][s]);
    }
}

template <class Acc, int kRows, int kPitch>
INFINI_INLINE Acc sumSplits(const Acc (*partials)[kRows][kPitch], int splits, int row, int column) {
    Acc total = 0;
    for (int split = 0; split < splits; ++split) total += partials[split][row][column];
    return total;
}

} // namespace infini::gemm
