#pragma once

#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/reduce/norm/cuda/statistics.cuh"

namespace infini::norm {

// A thread takes a pack's worth of neighbouring columns, which kSplit threads share. Columns of up to
// kSplit * kHeldPacks elements stay in registers; the later passes over longer ones find them in the cache.
template <class Formula, class T, int kSplit, int kCapacity>
__global__ __launch_bounds__(kColumnThreads) void normalizeColumns(const __grid_constant__ ColumnParams params,
                                                                   const __grid_constant__ Nest<2, kCapacity> batches) {
    using V = Wide<T>;
    constexpr int kSize = kPackSize<T>;
    constexpr int kLanes = kColumnThreads / kSplit;
    constexpr int kWarps = kColumnThreads / 32;
    struct alignas(kPackBytes) Values {
        V of[kSize];
    };
    __shared__ Values exchange[1 + Formula::kSums][kSplit > 1 ? kWarps : 1][kSplit > 1 ? kLanes : 1];
    const Formula formula{params.epsilon};
    const int part = threadIdx.x / kLanes;
    const int lane = threadIdx.x % kLanes;
    const I64 item = I64(blockIdx.x) * kLanes + lane;
    const int length = item < params.packs ? params.length : 0;
    const Division place = divide(min(item, params.packs - 1), params.packsPerBatch);
    const Offsets<2> batch = batches.offsetsAt(place.quotient);
    const I64 column = place.remainder * kSize;
    const int owned = int(min(params.columns - column, I64(kSize)));
    const T *x = static_cast<const T *>(params.x) + batch.of[kX] + column;
    T *y = static_cast<T *>(params.y) + batch.of[kY] + column;
    awaitPreviousKernel();

    Pack<T> held[kHeldPacks];
    const auto load = [&](int first, bool aligned) {
        const T *source = x + first * params.xStride;
#pragma unroll
        for (int u = 0; u < kHeldPacks; ++u, source += kSplit * params.xStride) {
            held[u] = {};
            if (first + u * kSplit >= length) continue;
            if (aligned) held[u] = loadAligned(source);
#pragma unroll
            for (int i = 0; i < kSize; ++i) {
                if (!aligned && i < owned) held[u].put(i, source[i]);
            }
        }
    };
    const auto forEachPack = [&](bool isFirstPass, auto visit) {
#pragma unroll 1
        for (int first = part; first < length; first += kHeldPacks * kSplit) {
            if (isFirstPass || length > kHeldPacks * kSplit) params.aligned ? load(first, true) : load(first, false);
#pragma unroll
            for (int u = 0; u < kHeldPacks; ++u) {
                if (first + u * kSplit < length) visit(held[u], first + u * kSplit);
            }
        }
    };
    const auto forEachColumn = [](auto visit) {
#pragma unroll
        for (int i = 0; i < kSize; ++i) visit(i);
    };
    const auto acrossParts = [&](Values &values, int use, auto combine) {
        if constexpr (kSplit > 1) {
#pragma unroll
            for (int distance = kLanes; distance < 32; distance *= 2)
                forEachColumn(
                    [&](int i) { values.of[i] = combine(values.of[i], __shfl_xor_sync(~0U, values.of[i], distance)); });
            if (threadIdx.x % 32 < kLanes) exchange[use][threadIdx.x / 32][lane] = values;
            __syncthreads();
            values = exchange[use][0][lane];
#pragma unroll
            for (int warp = 1; warp < kWarps; ++warp) {
                const Values other = exchange[use][warp][lane];
                forEachColumn([&](int i) { values.of[i] = combine(values.of[i], other.of[i]); });
            }
        }
    };

    Values pivots;
    forEachColumn([&](int i) { pivots.of[i] = firstPivot<Formula, V>(); });
    forEachPack(true, [&](const Pack<T> &pack, int) {
        forEachColumn([&](int i) { pivots.of[i] = CombinePivot<Formula>()(pivots.of[i], pack[i]); });
    });
    acrossParts(pivots, 0, CombinePivot<Formula>());
    V sums[kSize][Formula::kSums] = {};
    forEachPack(false, [&](const Pack<T> &pack, int) {
        forEachColumn([&](int i) { formula.add(sums[i], formula.term(pack[i] - pivots.of[i])); });
    });
#pragma unroll
    for (int s = 0; s < Formula::kSums; ++s) {
        Values totals;
        forEachColumn([&](int i) { totals.of[i] = sums[i][s]; });
        acrossParts(totals, 1 + s, Plus());
        forEachColumn([&](int i) { sums[i][s] = totals.of[i]; });
    }
    Factors<V> factors[kSize];
    forEachColumn([&](int i) { factors[i] = formula.finish(sums[i], V(params.length), V(1)); });
    forEachPack(false, [&](const Pack<T> &pack, int at) {
        const auto result =
            Pack<T>::from([&](int i) { return formula.normalize(formula.term(pack[i] - pivots.of[i]), factors[i]); });
        T *target = y + at * params.yStride;
        if (params.aligned) return storeAligned(result, target);
        forEachColumn([&](int i) {
            if (i < owned) target[i] = result.get(i);
        });
    });
}

} // namespace infini::norm
