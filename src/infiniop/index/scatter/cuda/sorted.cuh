#pragma once

#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/index/scatter/cuda/params.h"
#include "infiniop/sort/radix/entry-device.h"

namespace infini::scattering {

#include "infiniop/index/scatter/formulas-device.h"

// A thread for each index writes its entry: in its sorted place if the list is short, or else where it stands.
template <class Word, int kCapacity>
__global__ __launch_bounds__(kThreads) void listTargets(const __grid_constant__ SortedParams params,
                                                        const __grid_constant__ Nest<2, kCapacity> lists) {
    const Axis &axis = params.axis;
    const I64 thread = I64(blockIdx.x) * kThreads + threadIdx.x;
    const Division own = divide(thread, params.count);
    const Offsets<2> list = lists.offsetsAt(own.quotient);
    const auto targetAt = [&](I64 i) {
        return Word(axis.targetOf(axis.indexAt(params.buffers.indices, list.of[1], i)));
    };
    awaitPreviousKernel();

    if (thread >= params.entryCount) return;
    axis.range.require(axis.indexAt(params.buffers.indices, list.of[1], own.remainder));
    const I64 place =
        axis.count <= sort::kMostRanked ? sort::rankOf(int(own.remainder), int(axis.count), targetAt) : own.remainder;
    static_cast<sort::Entry<Word> *>(params.entries)[list.of[0] * axis.count + place] = {targetAt(own.remainder),
                                                                                         Word(own.remainder)};
}

// Adds the run that starts at list[first] to a slot of its target, unless it is a long one.
template <class T, class Word>
INFINI_INLINE void combineRun(const SortedParams &params, const sort::Entry<Word> *list, I64 first, Slot<T> slot,
                              T *output, const T *updates) {
    constexpr int kInFlight = 4;
    const Axis &axis = params.axis;
    const Word target = list[first].key;
    const Wide<T> alpha = params.rule.alphaAs<Wide<T>>();
    const Pack<T> before = slot.load(output, params.outputStride);
    const Word beyond = list[min(first + params.longRun, axis.count) - 1].key;
    Wide<T> totals[kPackSize<T>];
    for (I64 next = first;; next += kInFlight) {
        sort::Entry<Word> entries[kInFlight];
        bool belongs[kInFlight];
        Pack<T> packs[kInFlight];
#pragma unroll
        for (int u = 0; u < kInFlight; ++u) entries[u] = list[min(next + u, axis.count - 1)];
#pragma unroll
        for (int u = 0; u < kInFlight; ++u) {
            belongs[u] = next + u < axis.count && entries[u].key == target;
            if (belongs[u])
                packs[u] = slot.load(updates + I64(entries[u].position) * axis.updateStride, params.updateStride);
        }
        if (next == first) { // Not earlier, so that all these loads are in flight together.
            if (beyond == target && params.longRun <= axis.count - first) return;
#pragma unroll
            for (int i = 0; i < kPackSize<T>; ++i) totals[i] = before[i];
        }
#pragma unroll
        for (int u = 0; u < kInFlight; ++u) {
            if (!belongs[u]) break;
#pragma unroll
            for (int i = 0; i < kPackSize<T>; ++i)
                totals[i] = combined(params.rule.combine, totals[i], packs[u][i], alpha);
        }
        if (!belongs[kInFlight - 1]) break;
    }
    slot.store(Pack<T>::from([&](int i) { return totals[i]; }), output, params.outputStride);
}

template <class T, bool kAssigns, class Word, int kCapacity>
__global__ __launch_bounds__(kThreads, 6) void combineRuns(const __grid_constant__ SortedParams params,
                                                           const __grid_constant__ Nest<kOperands, kCapacity> lines) {
    const Axis &axis = params.axis;
    const I64 thread = I64(blockIdx.x) * kThreads + threadIdx.x;
    const Division inSlice = divide(thread, params.slots);
    const Division inList = divide(inSlice.quotient, params.groups);
    const Offsets<kOperands> line = lines.offsetsAt(inList.quotient);
    const Slot<T> slot(inSlice.remainder * kPackSize<T>, params.width);
    const auto *list = static_cast<const sort::Entry<Word> *>(params.entries) + line.of[kList] * axis.count;
    const T *updates = static_cast<const T *>(params.buffers.updates) + line.of[kUpdates];
    awaitPreviousKernel();

    if (thread >= params.threads) return;
    const I64 begin = inList.remainder * params.groupSize;
#pragma unroll 1
    for (I64 at = begin; at < min(begin + params.groupSize, axis.count); ++at) {
        // An assignment needs only the last entry of a run; anything else starts from the first.
        const sort::Entry<Word> entry = list[at];
        const I64 neighbour = kAssigns ? at + 1 : at - 1;
        const bool isInner = neighbour >= 0 && neighbour < axis.count && list[neighbour].key == entry.key;
        if (isInner || I64(entry.key) == axis.extent) continue;
        T *output = static_cast<T *>(params.buffers.output) + line.of[kOutput] + I64(entry.key) * axis.outputStride;
        if constexpr (kAssigns) {
            slot.store(slot.load(updates + I64(entry.position) * axis.updateStride, params.updateStride), output,
                       params.outputStride);
        } else {
            combineRun(params, list, at, slot, output, updates);
        }
    }
}

} // namespace infini::scattering
