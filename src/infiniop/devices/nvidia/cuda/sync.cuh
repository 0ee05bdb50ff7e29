#pragma once

#include "infiniop/devices/nvidia/cuda/types.cuh"

namespace infini {

// Every built-in kernel calls this before it touches global memory, since it may be launched while the previous kernel
// still runs. For the same reason no kernel uses __restrict__ or __ldg: such loads could be moved above the wait.
INFINI_INLINE void awaitPreviousKernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Combines the values of aligned groups of kLanes lanes. All lanes of the warp take part, and all get the result.
template <int kLanes, class V, class Combine> INFINI_INLINE V reduceLanes(V value, Combine combine) {
#pragma unroll
    for (int distance = kLanes / 2; distance > 0; distance /= 2) {
        value = combine(value, __shfl_xor_sync(~0U, value, distance));
    }
    return value;
}

// The sum of `value` over the lanes up to and including this one.
template <class V> INFINI_INLINE V runningSumOfLanes(V value) {
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        const V earlier = __shfl_up_sync(~0U, value, distance);
        if (threadIdx.x % 32 >= distance) value += earlier;
    }
    return value;
}

struct Plus {
    template <class V> INFINI_INLINE V operator()(V a, V b) const { return a + b; }
};

struct FloatMax {
    INFINI_INLINE float operator()(float a, float b) const { return fmaxf(a, b); }
};

// The same for aligned groups of kThreads threads, for kCount values at once. All threads of the block take part.
// `exchange` is shared memory for kCount values a warp, which no other call may use without a barrier between.
template <int kThreads, int kCount, class V, class Combine>
INFINI_INLINE void reduceGroup(V (&values)[kCount], V *exchange, Combine combine) {
    constexpr int kWarps = (kThreads + 31) / 32;
#pragma unroll
    for (int i = 0; i < kCount; ++i) values[i] = reduceLanes<kThreads / kWarps>(values[i], combine);
    if constexpr (kWarps > 1) {
        const unsigned warp = threadIdx.x / 32;
        if (threadIdx.x % 32 == 0) {
#pragma unroll
            for (int i = 0; i < kCount; ++i) exchange[warp * kCount + i] = values[i];
        }
        __syncthreads();
        const V *ofWarp = exchange + (warp / kWarps * kWarps + threadIdx.x % kWarps) * kCount;
#pragma unroll
        for (int i = 0; i < kCount; ++i) values[i] = reduceLanes<kWarps>(ofWarp[i], combine);
    }
}

// The two halves of a barrier among the blocks of a cluster. Only the second form of arrival publishes memory.
INFINI_INLINE void clusterArriveRelaxed() { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }
INFINI_INLINE void clusterArrive() { asm volatile("barrier.cluster.arrive;" ::: "memory"); }
INFINI_INLINE void clusterWait() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

// The same shared variable in another block of the cluster.
template <class T> INFINI_INLINE T *inClusterBlock(T *shared, int rank) {
    T *mapped;
    asm("mapa.u64 %0, %1, %2;" : "=l"(mapped) : "l"(shared), "r"(rank));
    return mapped;
}

} // namespace infini
