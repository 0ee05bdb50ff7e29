// Running counts within a warp or a block, from which kernels find where an element goes.
#pragma once

#include "infiniop/devices/nvidia/cuda/sync.cuh"

namespace infini {

// How many of the lanes in `mask` precede this one.
INFINI_INLINE int earlierLanesIn(unsigned mask) { return __popc(mask & ((1U << threadIdx.x % 32) - 1)); }

// The sum of `value` over the threads before this one. All threads of the block take part.
INFINI_INLINE U64 sumOverEarlierThreads(U64 value) {
    __shared__ U64 ofWarps[32];
    const U64 inWarp = runningSumOfLanes(value);
    __syncthreads();
    if (threadIdx.x % 32 == 31) ofWarps[threadIdx.x / 32] = inWarp;
    __syncthreads();
    const U64 ofWarp = threadIdx.x % 32 < threadIdx.x / 32 ? ofWarps[threadIdx.x % 32] : 0;
    return reduceLanes<32>(ofWarp, Plus()) + inWarp - value;
}

} // namespace infini
