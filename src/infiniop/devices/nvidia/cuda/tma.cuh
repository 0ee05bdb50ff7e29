// TMA loads into shared memory, and the mbarriers that count their bytes. For sm_90 and later.
#pragma once

#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/tensor_map.h"

// sm_80 has mbarriers too, without the bytes, and without a wait that suspends the thread.
#if __CUDA_ARCH__ >= 900
#define INFINI_MBARRIER_WAIT "try_wait"
#else
#define INFINI_MBARRIER_WAIT "test_wait"
#endif

namespace infini {

// In shared memory. A phase completes when its arrivals, and the bytes that they expect, are all there.
struct Mbarrier {
    U64 state;

    INFINI_INLINE void reset(int arrivals) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(sharedAddressOf(this)), "r"(arrivals) : "memory");
    }
    INFINI_INLINE void arrive() {
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(sharedAddressOf(this)) : "memory");
    }
    // Without a branch, which would make the compiler serialise the wgmmas around it.
    INFINI_INLINE void arriveIf(bool condition) {
        asm volatile("{ .reg .pred p; setp.ne.b32 p, %1, 0; @p mbarrier.arrive.shared::cta.b64 _, [%0]; }" ::"r"(
                         sharedAddressOf(this)),
                     "r"(int(condition))
                     : "memory");
    }
    // Lane r arrives in block r of the cluster, for the first `blocks` lanes. A branch would cost a wgmma loop its
    // uniformity.
    INFINI_INLINE void arriveInBlocks(int blocks) {
        asm volatile(
            "{ .reg .pred p; .reg .b32 mapped; setp.lt.u32 p, %1, %2; mapa.shared::cluster.u32 mapped, %0, %1; @p mbarrier.arrive.shared::cluster.b64 _, [mapped]; }" ::
                "r"(sharedAddressOf(this)),
            "r"(threadIdx.x % 32), "r"(blocks)
            : "memory");
    }
    // Once this thread's cp.async copies so far are complete.
    INFINI_INLINE void arriveAfterCopies() {
        asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(sharedAddressOf(this)) : "memory");
    }
    INFINI_INLINE void arriveAndExpect(int bytes) {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(sharedAddressOf(this)), "r"(bytes)
                     : "memory");
    }

    // Phases count from 0. The barrier must be in that phase or the next; phase -1 is always complete.
    INFINI_INLINE void await(int phase) {
        U32 complete = 0;
        while (complete == 0) {
            asm volatile("{ .reg .pred complete; mbarrier." INFINI_MBARRIER_WAIT
                         ".parity.shared::cta.b64 complete, [%1], %2; selp.b32 %0, 1, 0, complete; }"
                         : "=r"(complete)
                         : "r"(sharedAddressOf(this)), "r"(phase & 1)
                         : "memory");
#if __CUDA_ARCH__ < 900
            if (complete == 0) __nanosleep(32);
#endif
        }
    }
};

// Passes numbered items from one producer to some consumer warps, through stages that the items take in turn.
template <unsigned kStages> struct Pipeline {
    Mbarrier full[kStages], empty[kStages];

    INFINI_INLINE void reset(int consumerWarps, int producerArrivals = 1) {
        for (int stage = 0; stage < kStages; ++stage) {
            full[stage].reset(producerArrivals);
            empty[stage].reset(consumerWarps);
        }
    }

    INFINI_INLINE void producerAcquire(unsigned item) { empty[item % kStages].await(int(item / kStages) - 1); }
    INFINI_INLINE Mbarrier &fullBarrier(unsigned item) { return full[item % kStages]; }

    INFINI_INLINE void consumerWait(unsigned item) { fullBarrier(item).await(item / kStages); }
    INFINI_INLINE void release(unsigned item) {
        if (threadIdx.x % 32 == 0) empty[item % kStages].arrive();
    }
};

// Orders this thread's writes to shared memory before TMA loads and wgmmas, given a barrier after it.
INFINI_INLINE void fenceAsyncProxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// True for one lane of a whole warp. Unlike a test of the lane's number, this keeps a TMA copy's operands uniform.
INFINI_INLINE bool isElected() {
    U32 elected;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xFFFFFFFF; selp.b32 %0, 1, 0, p; }" : "=r"(elected));
    return elected != 0;
}

INFINI_INLINE void prefetchTensorMap(const TensorMap &map) { asm volatile("prefetch.tensormap [%0];" ::"l"(&map)); }

// Copies the map's box from these coordinates on, the innermost first. What lies outside the tensor reads as zero.
INFINI_INLINE void tmaLoad(void *shared, const TensorMap &map, int x, int y, int z, int w, Mbarrier &done) {
    asm volatile(
        "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4, %5}], [%6];" ::
            "r"(sharedAddressOf(shared)),
        "l"(&map), "r"(x), "r"(y), "r"(z), "r"(w), "r"(sharedAddressOf(&done))
        : "memory");
}

// What createpolicy gives for a fraction of 1: how soon the L2 cache gives up a line.
inline constexpr U64 kEvictNormally = 0x1000000000000000, kEvictFirst = 0x12F0000000000000;

INFINI_INLINE void tmaLoad(void *shared, const TensorMap &map, int x, int y, int z, int w, Mbarrier &done, U64 policy) {
    asm volatile(
        "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint [%0], [%1, {%2, %3, %4, %5}], [%6], %7;" ::
            "r"(sharedAddressOf(shared)),
        "l"(&map), "r"(x), "r"(y), "r"(z), "r"(w), "r"(sharedAddressOf(&done)), "l"(policy)
        : "memory");
}

// The same into each block of the cluster that has a bit in `blocks`, counted by that block's own barrier.
INFINI_INLINE void tmaMulticast(void *shared, const TensorMap &map, int x, int y, int z, int w, Mbarrier &done,
                                U16 blocks) {
    asm volatile(
        "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1, {%2, %3, %4, %5}], [%6], %7;" ::
            "r"(sharedAddressOf(shared)),
        "l"(&map), "r"(x), "r"(y), "r"(z), "r"(w), "r"(sharedAddressOf(&done)), "h"(blocks)
        : "memory");
}

// Writes a word to the same variable of another block of the cluster, counted by that block's own barrier.
INFINI_INLINE void sendToBlock(int rank, U32 &variable, U32 value, Mbarrier &done) {
    asm volatile(
        "{ .reg .b32 to, barrier; mapa.shared::cluster.u32 to, %0, %3; mapa.shared::cluster.u32 barrier, %2, %3; st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.u32 [to], %1, [barrier]; }" ::
            "r"(sharedAddressOf(&variable)),
        "r"(value), "r"(sharedAddressOf(&done)), "r"(rank)
        : "memory");
}

// Consecutive bytes. Their count and both addresses are multiples of 16.
INFINI_INLINE void tmaLoadBytes(void *shared, const void *global, int bytes, Mbarrier &done) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                     sharedAddressOf(shared)),
                 "l"(global), "r"(bytes), "r"(sharedAddressOf(&done))
                 : "memory");
}

INFINI_INLINE void tmaLoadBytes(void *shared, const void *global, int bytes, Mbarrier &done, U64 policy) {
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint [%0], [%1], %2, [%3], %4;" ::
            "r"(sharedAddressOf(shared)),
        "l"(global), "r"(bytes), "r"(sharedAddressOf(&done)), "l"(policy)
        : "memory");
}

} // namespace infini
