#pragma once

#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/index/rows/cuda/params.h"

namespace infini::rows {

// Each thread takes kSlots slots of one row.
template <class Word, bool kScatters, template <class> class AnySlot, int kSlots, int kCapacity>
__global__ __launch_bounds__(kIndexedThreads) void copyIndexed(const __grid_constant__ IndexedParams params,
                                                               const __grid_constant__ Nest<3, kCapacity> points) {
    const I64 thread = I64(blockIdx.x >> params.twins) * kIndexedThreads + threadIdx.x;
    const Division place = divide(thread, params.threadsPerRow);
    const Offsets<3> point = points.offsetsAt(place.quotient);
    Word *dst = static_cast<Word *>(params.dst[blockIdx.x & params.twins]) + point.of[kScatters];
    const Word *src = static_cast<const Word *>(params.src[blockIdx.x & params.twins]) + point.of[!kScatters];
    // Slots are aligned on the side whose address is known, so a scatter's loads need not wait for the index.
    const auto forEachSlot = [&](auto visit) {
#pragma unroll
        for (int u = 0; u < kSlots; ++u) {
            const auto slot =
                AnySlot<Word>::ofOutput(place.remainder + u * params.threadsPerRow.value, kScatters ? src : dst,
                                        kScatters ? params.srcStride : params.dstStride, params.width);
            if (slot.first < params.width) visit(slot, u);
        }
    };
    Pack<Word> packs[kSlots] = {}; // Until a fault is returned, a result must not show what its memory held before.
    const auto loadFrom = [&](const Word *row) {
        forEachSlot([&](const AnySlot<Word> &slot, int u) { packs[u] = slot.load(row, params.srcStride); });
    };
    awaitPreviousKernel();

    if (thread >= params.threads) return;
    if constexpr (kScatters) loadFrom(src);
    const I64 index = readIndex(params.indices, point.of[2], params.addressing.type);
    const bool exists = params.addressing.range.has(index);
    const Division page = divide(exists ? index - params.addressing.range.least : 0, params.pageSize);
    const I64 offset = params.addressing.offsetOf(page.quotient, page.remainder);
    if (!kScatters && exists) loadFrom(src + offset);
    if (!kScatters || exists) {
        forEachSlot([&](const AnySlot<Word> &slot, int u) {
            slot.store(packs[u], kScatters ? dst + offset : dst, params.dstStride);
        });
    }
    if (place.remainder == 0) params.addressing.range.require(index);
}

// For rows of one element, without pages. Each stage has all of a thread's loads in flight at once.
template <class Word, int kCapacity>
__global__ __launch_bounds__(kIndexedThreads) void gatherElements(const __grid_constant__ IndexedParams params,
                                                                  const __grid_constant__ Nest<3, kCapacity> points) {
    const Addressing &addressing = params.addressing;
    const I64 first = I64(blockIdx.x) * (kIndexedThreads * kElementsPerThread) + threadIdx.x;
    Offsets<3> at[kElementsPerThread];
#pragma unroll
    for (int u = 0; u < kElementsPerThread; ++u)
        at[u] = points.offsetsAt(min(first + u * kIndexedThreads, params.threads - 1));
    awaitPreviousKernel();

    I64 indices[kElementsPerThread];
#pragma unroll
    for (int u = 0; u < kElementsPerThread; ++u) {
        indices[u] = addressing.type.bytes == 8 ? static_cast<const I64 *>(params.indices)[at[u].of[2]]
                                                : static_cast<const I32 *>(params.indices)[at[u].of[2]];
    }
    Word words[kElementsPerThread];
    I64 checked = indices[0];
#pragma unroll
    for (int u = 0; u < kElementsPerThread; ++u) {
        const I64 offset = at[u].of[1] + (indices[u] - addressing.range.least) * addressing.pageStride;
        words[u] = addressing.range.has(indices[u]) ? static_cast<const Word *>(params.src[0])[offset] : Word(0);
        if (addressing.range.refuses(indices[u])) checked = indices[u];
    }
#pragma unroll
    for (int u = 0; u < kElementsPerThread; ++u) {
        if (first + u * kIndexedThreads < params.threads) static_cast<Word *>(params.dst[0])[at[u].of[0]] = words[u];
    }
    addressing.range.require(checked);
}

} // namespace infini::rows
