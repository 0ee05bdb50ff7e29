#pragma once

#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/index/scatter/cuda/params.h"

namespace infini::scattering {

#include "infiniop/index/scatter/formulas-device.h"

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

// A warp applies the updates of a line to its totals, which are `stride` apart.
template <class T, bool kAssigns, bool kStaged>
INFINI_INLINE void applyLine(Wide<T> *totals, I64 stride, const InOrderParams &params, const Offsets<kOperands> &line) {
    constexpr int kInFlight = 8;
    using V = Wide<T>;
    const Axis &axis = params.axis;
    const int lane = threadIdx.x % 32;
    const T *updates = static_cast<const T *>(params.buffers.updates) + line.of[kUpdates];
    I64 outside = 0;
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
        for (int i = 0; i < kInFlight && kAssigns && !kStaged; ++i) { // A store waits for the rest of its sector.
            if (const I64 target = axis.targetOf(indices[i]); target < axis.extent)
                prefetchLineToL2(totals + target * stride);
        }
#pragma unroll
        for (int i = 0; i < kInFlight; ++i) {
            if (first + 32 * i >= axis.count) break;
            if (!axis.range.has(indices[i])) outside = indices[i];
            const I64 target = first + 32 * i + lane < axis.count ? axis.targetOf(indices[i]) : I64(axis.extent);
            applyInWarp<kAssigns>(target < axis.extent ? totals + target * stride : nullptr, unsigned(target),
                                  values[i], params.rule);
        }
    }
    axis.range.require(outside);
}

// A warp for each line, of fewer than 2^31 targets. Staged lines are widened into shared memory from the input.
template <class T, bool kAssigns, bool kStaged, int kCapacity>
__global__ __launch_bounds__(32 *
                             kMostLines) void scatterInOrder(const __grid_constant__ InOrderParams params,
                                                             const __grid_constant__ Nest<kOperands, kCapacity> lines) {
    extern __shared__ U64 shared[];
    const Axis &axis = params.axis;
    const Staging &staging = params.staging;
    const auto totalsOf = [&](int line) {
        return reinterpret_cast<Wide<T> *>(reinterpret_cast<char *>(shared) + line * staging.lineBytes);
    };
    const I64 firstLine = I64(blockIdx.x) << staging.lineShift;
    const int walked = threadIdx.x / 32;
    const Offsets<kOperands> line = lines.offsetsAt(firstLine + walked);
    T *output = static_cast<T *>(params.buffers.output);
    awaitPreviousKernel();

    if constexpr (kStaged) {
        const int moved = staging.interleaved ? threadIdx.x & ((1 << staging.lineShift) - 1) : walked;
        const int first = staging.interleaved ? threadIdx.x >> staging.lineShift : threadIdx.x % 32;
        const int end = firstLine + moved < params.lines ? int(axis.extent) : 0;
        const I64 start = lines.offsetsAt(firstLine + moved).of[kOutput];
        const T *input = static_cast<const T *>(params.buffers.input);
        Wide<T> *totals = totalsOf(moved);
        constexpr int kInFlight = sizeof(T) < 8 ? 32 : 16;
#pragma unroll 1
        for (int at = first; at < end; at += 32 * kInFlight) {
            const T *source = input + start + at * axis.outputStride;
            T elements[kInFlight];
#pragma unroll
            for (int i = 0; i < kInFlight; ++i, source += 32 * axis.outputStride)
                elements[i] = at + 32 * i < end ? *source : T{};
#pragma unroll
            for (int i = 0; i < kInFlight; ++i) {
                if (at + 32 * i < end) totals[at + 32 * i] = widen(elements[i]);
            }
        }
        __syncthreads();
        if (firstLine + walked < params.lines) applyLine<T, kAssigns, true>(totalsOf(walked), 1, params, line);
        __syncthreads();
#pragma unroll 8
        for (int at = first; at < end; at += 32) output[start + at * axis.outputStride] = narrow<T>(totals[at]);
    } else if (firstLine + walked < params.lines) {
        applyLine<T, kAssigns, false>(output + line.of[kOutput], axis.outputStride, params, line);
    }
}

} // namespace infini::scattering
