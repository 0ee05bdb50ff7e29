// A group of threads copies a segment of a row into shared memory or registers, measures it there, and writes the
// result. So memory is read once, and one kernel serves a wide range of widths.
#pragma once

#include "infiniop/reduce/norm/cuda/held_segment.cuh"
#include "infiniop/reduce/norm/cuda/packed_segment.cuh"
#include "infiniop/reduce/norm/cuda/ragged_segment.cuh"

namespace infini::norm {

template <class Kind, class AnySegment, class V>
INFINI_INLINE Partial<V> measureAt(const AnySegment &segment, V scale, Exchange<V> &exchange) {
    using Formula = typename Kind::Formula;
    V pivot = firstPivot<Formula, V>();
    if constexpr (Formula::kPivot == Pivot::kMax) {
        segment.forEachValue([&](V x) { pivot = quickMax(pivot, x); });
        pivot = groupPivot<Kind::kThreads, Formula>(pivot, exchange);
    } else if constexpr (Formula::kPivot == Pivot::kNearMean) { // The mean of a sample is near enough.
        pivot = groupPivot<Kind::kThreads, Formula>(segment.sample() * scale, exchange) *
                quotient(V(1), V(segment.sampleCount()));
    }
    const Origin<V> origin{pivot, scale};
    V sums[Formula::kSums] = {};
    segment.forEachValue([&](V x) { segment.formula.add(sums, termOf(segment.formula, x, origin)); });
    return groupPartial<Kind::kThreads>(origin, V(segment.visible), sums, exchange);
}

template <class Kind, class AnySegment, class V>
INFINI_INLINE Partial<V> measure(const AnySegment &segment, Exchange<V> &exchange) {
    const Partial<V> partial = measureAt<Kind>(segment, V(1), exchange);
    if constexpr (kRescales<typename Kind::Formula, V>) {
        const V scale = scaleFor(segment.formula, partial.pivot, partial.sums);
        // Groups that share a warp or a barrier measure again together.
        constexpr bool kSharesBarrier = Kind::kThreads > 32 && Kind::kThreads < kSharedBlockThreads;
        if (kSharesBarrier ? __syncthreads_or(scale != 1)
                           : (Kind::kThreads < 32 ? __any_sync(~0U, scale != 1) : scale != 1)) {
            if (Kind::kThreads > 32) __syncthreads();
            return measureAt<Kind>(segment, scale, exchange);
        }
    }
    return partial;
}

// Each block of a cluster holds one segment of the same rows, and sends its partials to all of them.
template <int kThreads, class Formula, class V>
INFINI_INLINE Partial<V> mergeInCluster(const RowParams &params, Partial<V> ours, unsigned segment,
                                        Exchange<V> &exchange) {
    __shared__ Partial<V> inboxes[kMaxBlockThreads / kThreads][kMaxCluster];
    Partial<V> *inbox = inboxes[threadIdx.x / kThreads];
    clusterWait(); // Every block has started, so its shared memory exists.
    if (const unsigned peer = threadIdx.x % kThreads; peer < params.segments)
        *inClusterBlock(inbox + segment, peer) = ours;
    clusterArrive();
    clusterWait();
    return merge<kMaxCluster>(Formula{params.epsilon}, inbox, params.segments, V(params.width), exchange);
}

// A block has blockDim.x / kThreads rows. Three of the largest fit in shared memory, so they must in registers too.
template <class Kind, template <class> class AnySegment, Stage kStage, int kCapacity>
__global__ __launch_bounds__(kMaxBlockThreads,
                             sizeof(typename Kind::V) == 4 && kStage != kApply && Kind::kHeld == 0
                                 ? 3
                                 : 2) void normalizeRows(const __grid_constant__ RowParams params,
                                                         const __grid_constant__ Nest<kRowOperands, kCapacity> rows) {
    using Formula = typename Kind::Formula;
    using T = typename Kind::T;
    using V = typename Kind::V;
    constexpr int kThreads = Kind::kThreads;
    __shared__ Exchange<V> exchange;
    unsigned rowBlock = blockIdx.x;
    unsigned index = 0;
    if constexpr (kStage == kCluster) {
        clusterArriveRelaxed();
        rowBlock = blockIdx.x / params.segments;
        index = blockIdx.x % params.segments;
    } else if constexpr (kStage != kWholeRow) {
        // Neighbouring blocks share weights, and the second stage starts with what the first left in the L2 cache.
        const unsigned block = kStage == kApply ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
        rowBlock = block % params.rowBlocks;
        index = block / params.rowBlocks;
    }
    const I64 row = I64(rowBlock) * (blockDim.x / kThreads) + threadIdx.x / kThreads;
    const bool exists = row < params.rows; // A group without a row still takes part in every barrier.
    const bool leads = exists && threadIdx.x % kThreads == 0;
    const Offsets<kRowOperands> offsets = rows.offsetsAt(row);
    const I64 begin = I64(index) * params.segmentLength;
    const int length =
        !exists ? 0
                : (kStage == kWholeRow ? int(params.width) : int(min(params.width - begin, I64(params.segmentLength))));
    const I64 visibleInRow = params.firstVisible + offsets.of[kMoreVisible];
    const int visible = Kind::kMasks ? int(max(min(visibleInRow - begin, I64(length)), I64(0))) : length;
    AnySegment<Kind> segment(params, offsets, begin, length, visible);
    Partial<V> *partials = static_cast<Partial<V> *>(params.partials) + row * params.segments;
    awaitPreviousKernel();

    Partial<V> statistics{};
    if (kStage == kApply && exists) statistics = partials[0];
    segment.stage(params.aligned);
    if (params.rowsAhead > 0 && leads && row + params.rowsAhead < params.rows) {
        prefetchToL2(static_cast<const T *>(params.data.of[kX]) + rows.offsetsAt(row + params.rowsAhead).of[kX] + begin,
                     visible);
    }
    if constexpr (kStage != kApply) statistics = measure<Kind>(segment, exchange);
    if constexpr (kStage == kCluster)
        statistics = mergeInCluster<kThreads, Formula>(params, statistics, index, exchange);
    if constexpr (kStage == kMeasure) {
        if (leads) partials[index] = statistics;
    } else {
        const Factors<V> factors = Formula{params.epsilon}.finish(statistics.sums, statistics.count, statistics.scale);
        segment.apply({statistics.pivot, statistics.scale}, factors);
        if (Kind::has(kDeviation) && leads && index == 0) {
            static_cast<T *>(params.data.of[kDeviation])[offsets.of[kDeviation]] = narrow<T>(factors.deviation);
        }
    }
}

} // namespace infini::norm
