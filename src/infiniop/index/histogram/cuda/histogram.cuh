#pragma once

#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/index/histogram/cuda/params.h"

namespace infini::histogram {

// With kInShared each block counts by itself, and adds its counts to the common ones at the end.
template <class T, bool kInShared>
__global__ __launch_bounds__(kThreads) void countBins(const __grid_constant__ Params params) {
    extern __shared__ unsigned ofBlock[];
    const Bins &bins = params.bins;
    const T *x = static_cast<const T *>(params.x);
    const int sharedBins = kInShared ? bins.count : 0;
    for (int bin = threadIdx.x; bin < sharedBins; bin += kThreads) ofBlock[bin] = 0;
    __syncthreads();
    awaitPreviousKernel();

    constexpr int kStep = kThreads * kSlots;
    for (I64 first = I64(blockIdx.x) * kStep; (first - 1) * kPackSize<T> < params.length;
         first += I64(gridDim.x) * kStep) {
        Slot<T> slots[kSlots];
        Pack<T> packs[kSlots];
#pragma unroll
        for (int u = 0; u < kSlots; ++u) {
            slots[u] = Slot<T>::ofOutput(first + u * kThreads + threadIdx.x, x, params.stride, params.length);
            packs[u] = slots[u].load(x, params.stride);
        }
#pragma unroll
        for (int u = 0; u < kSlots; ++u) {
#pragma unroll
            for (int i = 0; i < kPackSize<T>; ++i) {
                const int bin = bins.binOf(packs[u][i]);
                if (bin == bins.count || i < slots[u].begin || i >= slots[u].end) continue;
                kInShared ? void(atomicAdd(ofBlock + bin, 1U)) : void(atomicAdd(params.counts + bin, U64(1)));
            }
        }
    }
    __syncthreads();
    for (int bin = threadIdx.x; bin < sharedBins; bin += kThreads) {
        if (ofBlock[bin] > 0) atomicAdd(params.counts + bin, U64(ofBlock[bin]));
    }
}

} // namespace infini::histogram
