// The formulas on the GPU, and how threads combine what each of them has measured.
#pragma once

#include "infiniop/devices/nvidia/cuda/math.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/reduce/norm/cuda/params.h"

namespace infini::norm {

#include "infiniop/reduce/norm/formulas-device.h"

// A pivot is found by reducing elements into firstPivot() with CombinePivot. A mean is then divided by the count.
template <class Formula, class V> INFINI_INLINE V firstPivot() {
    if constexpr (Formula::kPivot != Pivot::kMax) return V(0);
    return sizeof(V) == 4 ? V(-0x1.fffffep127) : V(-0x1.fffffffffffffp1023);
}

template <class Formula> struct CombinePivot {
    template <class V> INFINI_INLINE V operator()(V pivot, V x) const {
        return Formula::kPivot == Pivot::kMax ? quickMax(pivot, x) : pivot + x;
    }
};

template <class Formula, class V> INFINI_INLINE V termOf(const Formula &formula, V x, const Origin<V> &origin) {
    return formula.term(centre<Formula>(x, origin));
}

// Shared memory for the reductions that make a Partial.
template <class V> struct Exchange {
    V scales[kMergeThreads / 32];
    V pivots[kMaxBlockThreads / 32];
    V sums[kMaxBlockThreads / 32 * 2];
};

template <int kThreads, class Formula, class V> INFINI_INLINE V groupPivot(V combined, Exchange<V> &exchange) {
    V pivot[] = {combined};
    if constexpr (Formula::kPivot != Pivot::kZero)
        reduceGroup<kThreads>(pivot, exchange.pivots, CombinePivot<Formula>());
    return pivot[0];
}

template <int kThreads, int kSums, class V>
INFINI_INLINE Partial<V> groupPartial(const Origin<V> &origin, V count, V (&sums)[kSums], Exchange<V> &exchange) {
    reduceGroup<kThreads>(sums, exchange.sums, Plus());
    return {origin.pivot, count, {sums[0], sums[kSums - 1]}, origin.scale};
}

// Merges the partials of a row of `width` elements, with a group of kThreads threads.
template <int kThreads, class Formula, class V>
INFINI_INLINE Partial<V> merge(const Formula &formula, const Partial<V> *partials, unsigned count, V width,
                               Exchange<V> &exchange) {
    const unsigned lane = threadIdx.x % kThreads;
    V scale[] = {V(1)};
    if constexpr (kRescales<Formula, V>) {
        scale[0] = partials[0].scale;
#pragma unroll 1
        for (unsigned i = lane; i < count; i += kThreads) scale[0] = quickMin(scale[0], partials[i].scale);
        reduceGroup<kThreads>(scale, exchange.scales, [](V a, V b) { return quickMin(a, b); });
    }
    const auto partialAt = [&](unsigned i) {
        Partial<V> partial = partials[i];
        if constexpr (kRescales<Formula, V>) {
            if (partial.scale == scale[0]) return partial;
            partial.pivot *= scale[0] / partial.scale;
            formula.rescale(partial.sums, scale[0] / partial.scale);
        }
        return partial;
    };
    V combined = firstPivot<Formula, V>();
#pragma unroll 1
    for (unsigned i = lane; i < count; i += kThreads) {
        const V share = Formula::kPivot == Pivot::kMax ? V(1) : partials[i].count / width;
        combined = CombinePivot<Formula>()(combined, partialAt(i).pivot * share);
    }
    const V pivot = groupPivot<kThreads, Formula>(combined, exchange);
    V sums[Formula::kSums] = {};
#pragma unroll 1
    for (unsigned i = lane; i < count; i += kThreads) {
        Partial<V> partial = partialAt(i);
        formula.rebase(partial.sums, partial.count, partial.pivot - pivot);
#pragma unroll
        for (int s = 0; s < Formula::kSums; ++s) sums[s] += partial.sums[s];
    }
    return groupPartial<kThreads>(Origin<V>{pivot, scale[0]}, width, sums, exchange);
}

// One block for each row.
template <class Formula, class V>
__global__ __launch_bounds__(kMergeThreads) void mergeSegments(const __grid_constant__ RowParams params) {
    __shared__ Exchange<V> exchange;
    Partial<V> *partials = static_cast<Partial<V> *>(params.partials) + I64(blockIdx.x) * params.segments;
    awaitPreviousKernel();
    const Partial<V> row =
        merge<kMergeThreads>(Formula{params.epsilon}, partials, params.segments, V(params.width), exchange);
    if (threadIdx.x == 0) partials[0] = row;
}

} // namespace infini::norm
