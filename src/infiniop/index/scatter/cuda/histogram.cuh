#pragma once

#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/index/scatter/cuda/params.h"

namespace infini::scatter {

// With kInShared each block counts by itself, and adds its counts to the common ones at the end.
template <class T, bool kInShared>
__global__ __launch_bounds__(kHistogramThreads) void countBins(const __grid_constant__ HistogramParams params) {
    extern __shared__ unsigned ofBlock[];
    const Bins &bins = params.bins;
    const T *x = static_cast<const T *>(params.x);
    const int sharedBins = kInShared ? bins.count : 0;
    for (int bin = threadIdx.x; bin < sharedBins; bin += kHistogramThreads) ofBlock[bin] = 0;
    __syncthreads();
    awaitPreviousKernel();

    constexpr int kStep = kHistogramThreads * kHistogramSlots;
    for (I64 first = I64(blockIdx.x) * kStep; (first - 1) * kPackSize<T> < params.length;
         first += I64(gridDim.x) * kStep) {
        Slot<T> slots[kHistogramSlots];
        Pack<T> packs[kHistogramSlots];
#pragma unroll
        for (int u = 0; u < kHistogramSlots; ++u) {
            slots[u] = Slot<T>::ofOutput(first + u * kHistogramThreads + threadIdx.x, x, params.stride, params.length);
            packs[u] = slots[u].load(x, params.stride);
        }
#pragma unroll
        for (int u = 0; u < kHistogramSlots; ++u) {
#pragma unroll
            for (int i = 0; i < kPackSize<T>; ++i) {
                const int bin = bins.binOf(packs[u][i]);
                if (bin == bins.count || i < slots[u].begin || i >= slots[u].end) continue;
                kInShared ? void(atomicAdd(ofBlock + bin, 1U)) : void(atomicAdd(params.counts + bin, U64(1)));
            }
        }
    }
    __syncthreads();
    for (int bin = threadIdx.x; bin < sharedBins; bin += kHistogramThreads) {
        if (ofBlock[bin] > 0) atomicAdd(params.counts + bin, U64(ofBlock[bin]));
    }
}

} // namespace infini::scatter
