#pragma once

#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/scatter/cuda/params.h"

namespace infini::scatter {

#include "infiniop/scatter/formulas.h"

// Applies the updates of a warp's lanes, in their order. `total` is null in a lane that has none.
template <bool kAssigns, class V>
INFINI_INLINE void applyInWarp(V *total, unsigned target, V update, const Rule &rule) {
    const unsigned lane = threadIdx.x % 32;
    const unsigned matching = __match_any_sync(~0U, target);
    const bool leads = total != nullptr && matching >> lane == 1; // The last lane with this target.
    if constexpr (!kAssigns) {
        const V alpha = rule.alphaAs<V>();
        V sum = leads ? *total : V(0);
        for (unsigned earlier = leads ? matching ^ 1U << lane : 0; __any_sync(~0U, earlier != 0);
             earlier &= earlier - 1) {
            const V other = __shfl_sync(~0U, update, earlier != 0 ? __ffs(earlier) - 1 : 0);
            if (earlier != 0) sum = combined(rule.combine, sum, other, alpha);
        }
        update = combined(rule.combine, sum, update, alpha);
    }
    if (leads) *total = update;
    __syncwarp(); // Orders these stores before the next step's accesses.
}

// A warp for each line, of fewer than 2^31 targets. A line of 16-bit floats is widened into shared memory.
template <class T, bool kAssigns, int kCapacity>
__global__ __launch_bounds__(kThreads) void scatterInOrder(const __grid_constant__ InOrderParams params,
                                                           const __grid_constant__ Nest<kOperands, kCapacity> lines) {
    constexpr int kInFlight = 8;
    extern __shared__ float widened[];
    using V = Wide<T>;
    const Axis &axis = params.axis;
    const int lane = threadIdx.x % 32;
    const I64 number = (I64(blockIdx.x) * blockDim.x + threadIdx.x) / 32;
    const Offsets<kOperands> line = lines.offsetsAt(number);
    T *output = static_cast<T *>(params.buffers.output) + line.of[kOutput];
    const T *updates = static_cast<const T *>(params.buffers.updates) + line.of[kUpdates];
    awaitPreviousKernel();

    if (number >= params.lines) return;
    V *totals;
    if constexpr (kIsHalf<T>) {
        totals = widened + threadIdx.x / 32 * axis.extent;
#pragma unroll 16
        for (int i = lane; i < int(axis.extent); i += 32) totals[i] = widen(output[i * axis.outputStride]);
        __syncwarp();
    } else {
        totals = output;
    }
    const I64 stride = kIsHalf<T> ? 1 : axis.outputStride;
    for (I64 first = 0; first < axis.count; first += 32 * kInFlight) {
        I64 indices[kInFlight];
        V values[kInFlight];
#pragma unroll
        for (int i = 0; i < kInFlight; ++i) {
            const I64 at = min(first + 32 * i + lane, axis.count - 1);
            const I64 offset = line.of[kIndices] + at * axis.indexStride;
            indices[i] = axis.indexType.bytes == 8 ? static_cast<const I64 *>(params.buffers.indices)[offset]
                                                   : I64(static_cast<const I32 *>(params.buffers.indices)[offset]);
            values[i] = widen(updates[at * axis.updateStride]);
        }
#pragma unroll
        for (int i = 0; i < kInFlight && kAssigns; ++i) { // A store waits for the rest of its sector.
            if (const I64 target = axis.targetOf(indices[i]); target < axis.extent)
                prefetchLineToL2(totals + target * stride);
        }
#pragma unroll
        for (int i = 0; i < kInFlight; ++i) {
            if (first + 32 * i >= axis.count) break;
            const I64 target = first + 32 * i + lane < axis.count ? axis.targetOf(indices[i]) : I64(axis.extent);
            applyInWarp<kAssigns>(target < axis.extent ? totals + target * stride : nullptr, unsigned(target),
                                  values[i], params.rule);
        }
    }
    if constexpr (kIsHalf<T>) {
#pragma unroll 8
        for (int i = lane; i < int(axis.extent); i += 32) output[i * axis.outputStride] = narrow<T>(totals[i]);
    }
}

} // namespace infini::scatter
