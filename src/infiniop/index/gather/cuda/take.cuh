#pragma once

#include "infiniop/index/gather/cuda/maps.cuh"

namespace infini::gathering {

// Each stage has all of a thread's loads in flight at once.
template <class Word, int kPointCapacity, int kElementCapacity>
__global__ __launch_bounds__(kThreads) void take(const __grid_constant__ TakeParams params,
                                                 const __grid_constant__ Nest<2, kPointCapacity> points,
                                                 const __grid_constant__ Nest<2, kElementCapacity> elements) {
    const I64 first = I64(blockIdx.x) * (kThreads * kTakenPerThread) + threadIdx.x;
    Offsets<2> at[kTakenPerThread];
#pragma unroll
    for (int u = 0; u < kTakenPerThread; ++u) at[u] = points.offsetsAt(min(first + u * kThreads, params.points - 1));
    awaitPreviousKernel();

    I64 indices[kTakenPerThread];
#pragma unroll
    for (int u = 0; u < kTakenPerThread; ++u) {
        indices[u] = params.indexType.bytes == 8 ? static_cast<const I64 *>(params.indices)[at[u].of[1]]
                                                 : static_cast<const I32 *>(params.indices)[at[u].of[1]];
    }
    Word words[kTakenPerThread];
    I64 outside = 0;
#pragma unroll
    for (int u = 0; u < kTakenPerThread; ++u) {
        const I64 element = indices[u] < 0 ? indices[u] + params.elements : indices[u];
        const bool exists = U64(element) < U64(params.elements);
        const I64 offset = elements.offsetsAt(exists ? element : 0).of[1];
        if (!exists) outside = indices[u];
        words[u] = exists ? static_cast<const Word *>(params.x)[offset] : Word(0);
    }
#pragma unroll
    for (int u = 0; u < kTakenPerThread; ++u) {
        if (first + u * kThreads < params.points) static_cast<Word *>(params.y)[at[u].of[0]] = words[u];
    }
    params.range.require(outside);
}

} // namespace infini::gathering
