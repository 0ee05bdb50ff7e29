// Bulk copies of tiles into shared memory, and the barriers that count their bytes. For sm_90 and later.
#pragma once

#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/tensor_map.h"

namespace infini {

// In shared memory. A round ends when its arrivals, and the bytes that they announced, are all there.
struct Mbarrier {
    U64 state;

    INFINI_INLINE void reset(int arrivals) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(sharedAddressOf(this)), "r"(arrivals) : "memory");
    }
    INFINI_INLINE void arrive() {
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(sharedAddressOf(this)) : "memory");
    }
    INFINI_INLINE void arriveAndExpect(int bytes) {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(sharedAddressOf(this)), "r"(bytes)
                     : "memory");
    }

    // Rounds count from 0. The barrier must be in that round or the next; round -1 has always ended.
    INFINI_INLINE void await(int round) {
        U32 ended = 0;
        while (ended == 0) {
            asm volatile(
                "{ .reg .pred ended; mbarrier.try_wait.parity.shared::cta.b64 ended, [%1], %2; selp.b32 %0, 1, 0, ended; }"
                : "=r"(ended)
                : "r"(sharedAddressOf(this)), "r"(round & 1)
                : "memory");
        }
    }
};

// Passes numbered items from one writer to some warps, through stages that the items take in turn.
template <unsigned kStages> struct Pipeline {
    Mbarrier filled[kStages], emptied[kStages];

    INFINI_INLINE void reset(int readingWarps) {
        for (int stage = 0; stage < kStages; ++stage) {
            filled[stage].reset(1);
            emptied[stage].reset(readingWarps);
        }
    }

    INFINI_INLINE void producerAcquire(unsigned item) { emptied[item % kStages].await(int(item / kStages) - 1); }
    INFINI_INLINE Mbarrier &fullBarrier(unsigned item) { return filled[item % kStages]; }

    INFINI_INLINE void consumerWait(unsigned item) { fullBarrier(item).await(item / kStages); }
    INFINI_INLINE void release(unsigned item) {
        if (threadIdx.x % 32 == 0) emptied[item % kStages].arrive();
    }
};

// Orders this thread's writes to shared memory before bulk copies and warpgroup products, given a barrier after it.
INFINI_INLINE void fenceAsyncProxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

INFINI_INLINE void prefetchTensorMap(const TensorMap &map) { asm volatile("prefetch.tensormap [%0];" ::"l"(&map)); }

// Copies the map's box from these coordinates on, the innermost first. What lies outside the tensor reads as zero.
INFINI_INLINE void tmaLoad(void *shared, const TensorMap &map, int x, int y, int z, int w, Mbarrier &done) {
    asm volatile(
        "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4, %5}], [%6];" ::
            "r"(sharedAddressOf(shared)),
        "l"(&map), "r"(x), "r"(y), "r"(z), "r"(w), "r"(sharedAddressOf(&done))
        : "memory");
}

} // namespace infini
