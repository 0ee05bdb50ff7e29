// The blocks that share a row, which are one cluster.
#pragma once

#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/sort/sample/cuda/params.h"

namespace infini::sample {

// An exchange through shared memory is acquire(), the writes, publish(), the reads, and release(). A kernel begins with
// release() and ends with acquire(), since a block's shared memory lasts only while it runs.
struct Team {
    static constexpr bool kHasClusters = __CUDA_ARCH__ >= 900;

    int size; // With 1, the block works alone, whatever its cluster.

    INFINI_INLINE bool isCluster() const { return kHasClusters && size > 1; }
    INFINI_INLINE int rank() const { return blockIdx.x & (size - 1); }
    INFINI_INLINE int row() const { return blockIdx.x >> (31 - __clz(size)); }
    INFINI_INLINE int thread() const { return rank() * kThreads + threadIdx.x; }
    INFINI_INLINE int threads() const { return size * kThreads; }

    INFINI_INLINE void acquire() const {
        if constexpr (kHasClusters) {
            if (isCluster()) return clusterWait();
        }
        __syncthreads();
    }
    INFINI_INLINE void publish() const {
        if constexpr (kHasClusters) {
            if (isCluster()) clusterArrive();
        }
        acquire();
    }
    INFINI_INLINE void release() const {
        if constexpr (kHasClusters) {
            if (isCluster()) clusterArriveRelaxed();
        }
    }
    template <class V> INFINI_INLINE V *inBlock(V *shared, int rank) const {
        if constexpr (kHasClusters) {
            if (isCluster()) return inClusterBlock(shared, rank);
        }
        return shared;
    }

    // V{} is the identity of overWarp, which combines the values of a warp for all its lanes.
    template <class V, class OverWarp> INFINI_INLINE V allReduce(V value, OverWarp overWarp) const {
        __shared__ V ofWarps[kWarps], ofBlocks[kMaxTeam];
        const int lane = threadIdx.x % 32;
        value = overWarp(value);
        __syncthreads();
        if (lane == 0) ofWarps[threadIdx.x / 32] = value;
        __syncthreads();
        value = overWarp(lane < kWarps ? ofWarps[lane] : V{});
        if (!isCluster()) return value;
        acquire();
        if (threadIdx.x < size) *inBlock(ofBlocks + rank(), threadIdx.x) = value;
        publish();
        value = overWarp(lane < size ? ofBlocks[lane] : V{});
        release();
        return value;
    }
};

INFINI_INLINE U32 maxOfWarp(U32 x) { return __reduce_max_sync(~0U, x); }
INFINI_INLINE U64 maxOfWarp(U64 x) {
    const U32 high = maxOfWarp(U32(x >> 32));
    return U64(high) << 32 | maxOfWarp(x >> 32 == high ? U32(x) : 0);
}

INFINI_INLINE U64 sumOfWarp(U64 x) {
    const auto sum = [](U32 part) { return U64(__reduce_add_sync(~0U, part)); };
    return (sum(x >> 32) << 32) + (sum(U32(x) >> 16) << 16) + sum(x & 0xFFFF);
}

} // namespace infini::sample
