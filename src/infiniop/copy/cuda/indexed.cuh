#pragma once

#include "infiniop/copy/cuda/indexed_params.h"
#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"

namespace infini::copy {

// One slot of one row for each thread.
template <class Word, bool kScatters, int kCapacity>
__global__ __launch_bounds__(kIndexedThreads) void copyIndexed(const __grid_constant__ IndexedParams params,
                                                               const __grid_constant__ Nest<3, kCapacity> points) {
    const I64 thread = I64(blockIdx.x) * kIndexedThreads + threadIdx.x;
    const Division place = divide(thread, params.slotsPerRow);
    const Offsets<3> point = points.offsetsAt(place.quotient);
    Word *dst = static_cast<Word *>(params.dst) + point.of[kScatters];
    const Word *src = static_cast<const Word *>(params.src) + point.of[!kScatters];
    // Slots are aligned on the side whose address is known, so a scatter's load need not wait for the index.
    const auto slot = kScatters ? Slot<Word>::ofOutput(place.remainder, src, params.srcStride, params.width)
                                : Slot<Word>::ofOutput(place.remainder, dst, params.dstStride, params.width);
    awaitPreviousKernel();

    if (thread >= params.slots) return;
    const I64 index = readIndex(params.indices, point.of[2], params.addressing.type);
    Pack<Word> pack;
    if constexpr (kScatters) pack = slot.load(src, params.srcStride);
    if (!params.addressing.has(index)) return;
    const Division page = divide(index - params.addressing.first, params.pageSize);
    const I64 offset = params.addressing.offsetOf(page.quotient, page.remainder);
    if constexpr (!kScatters) pack = slot.load(src + offset, params.srcStride);
    slot.store(pack, kScatters ? dst + offset : dst, params.dstStride);
}

} // namespace infini::copy
