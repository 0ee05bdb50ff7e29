#pragma once

#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/reduce/cuda/statistics.cuh"

namespace infini::reduce {

// Neighbouring lanes take neighbouring columns, and kSplit warps share each column. The second and third passes find
// the tile in the cache.
template <class Formula, class T, int kSplit, int kCapacity>
__global__ __launch_bounds__(kColumnThreads) void normalizeColumns(const __grid_constant__ ColumnParams params,
                                                                   const __grid_constant__ Nest<2, kCapacity> batches) {
    using V = Wide<T>;
    constexpr int kColumns = kColumnThreads / kSplit;
    __shared__ V exchange[1 + Formula::kSums][kSplit][kColumns];
    const Formula formula{params.epsilon};
    const int part = threadIdx.x / kColumns;
    const int lane = threadIdx.x % kColumns;
    const I64 column = I64(blockIdx.x % params.tiles) * kColumns + lane;
    const int length = column < params.columns ? params.length : 0;
    const Offsets<2> batch = batches.offsetsAt(blockIdx.x / params.tiles);
    const T *x = static_cast<const T *>(params.x) + batch.of[kX] + column;
    T *y = static_cast<T *>(params.y) + batch.of[kY] + column;
    awaitPreviousKernel();

    const auto forEachValue = [&](auto visit) {
        constexpr int kInFlight = 8;
#pragma unroll 1
        for (int first = part; first < length; first += kInFlight * kSplit) {
            T loaded[kInFlight];
#pragma unroll
            for (int i = 0; i < kInFlight; ++i) {
                if (first + i * kSplit < length) loaded[i] = x[(first + i * kSplit) * params.xStride];
            }
#pragma unroll
            for (int i = 0; i < kInFlight; ++i) {
                if (first + i * kSplit < length) visit(widen(loaded[i]), first + i * kSplit);
            }
        }
    };
    const auto acrossParts = [&](V value, int use, auto combine) {
        if constexpr (kSplit > 1) {
            exchange[use][part][lane] = value;
            __syncthreads();
            value = exchange[use][0][lane];
#pragma unroll
            for (int other = 1; other < kSplit; ++other) value = combine(value, exchange[use][other][lane]);
        }
        return value;
    };

    V pivot = firstPivot<Formula, V>();
    if constexpr (Formula::kPivot != Pivot::kZero) {
        forEachValue([&](V value, int) { pivot = FoldPivot<Formula>()(pivot, value); });
        pivot = acrossParts(pivot, 0, FoldPivot<Formula>());
        if constexpr (Formula::kPivot == Pivot::kNearMean) pivot /= V(params.length);
    }
    V sums[Formula::kSums] = {};
    forEachValue([&](V value, int) { formula.add(sums, termOf(formula, value, pivot)); });
#pragma unroll
    for (int s = 0; s < Formula::kSums; ++s) sums[s] = acrossParts(sums[s], 1 + s, Plus());
    const Factors<V> factors = formula.finish(sums, V(params.length));
    forEachValue([&](V value, int at) {
        y[at * params.yStride] = narrow<T>(formula.normalize(termOf(formula, value, pivot), factors));
    });
}

} // namespace infini::reduce
