// The producer warpgroup of wgmma.cuh. One warp schedules tiles and fetches their terms, one thread issues the TMA
// loads, and two warps copy what TMA cannot: gathered rows, and scales. The two blocks of a cluster have the same rows,
// of which each loads half for both.
#pragma once

#include "infiniop/devices/nvidia/cuda/tma.cuh"
#include "infiniop/gemm/cuda/drain.cuh"
#include "infiniop/gemm/cuda/scheduler.cuh"
#include "infiniop/gemm/scaled/cuda/operands.cuh"

namespace infini::scaled {

// A position in the ring of stages, whose length is a run-time value.
struct RingPosition {
    int stage = 0, phase = 0;

    INFINI_INLINE void advance(int stages) {
        if (++stage == stages) stage = 0, phase ^= 1;
    }
};

// It lives in shared memory, with the barriers that the consumers wait on.
template <class X, class W, Mainloop kMainloop, bool kBlockScales> class Producer {
public:
    using TileTerms = gemm::TileTerms<mostRowsOf(kMainloop), kTilePlaces>;
    static constexpr int kConsumerWarps = 8;
    static constexpr int kStepK = kSwizzleBytes / sizeof(W), kXTiles = sizeof(X) / sizeof(W);

    // By all threads, before a barrier.
    INFINI_INLINE void reset(const Params &params, const WgmmaParams &ring) {
        if (threadIdx.x < kMostStages) {
            full[threadIdx.x].reset(1 + (copies(params) ? kCopyThreads : 0));
            empty[threadIdx.x].reset(kConsumerWarps * params.tiling.schedule.cluster);
        }
        if (threadIdx.x == 32) queue_.reset(kConsumerWarps + 1 + (copies(params) ? kCopyThreads / 32 : 0));
        if (threadIdx.x / 32 == 2 && threadIdx.x % 32 < kSlots) hasTerms_[threadIdx.x % 32].reset(32);
        if constexpr (kBlockScales) {
#pragma unroll 1
            for (float *one = scalesAt(params, ring, 0) + threadIdx.x; one < scalesAt(params, ring, ring.stages);
                 one += kWgmmaThreads)
                *one = 1;
        }
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }

    // By the four warps of a warpgroup.
    INFINI_INLINE void run(const Params &params, const WgmmaParams &ring) {
        if (threadIdx.x == 0) loadTiles(params, ring);
        if (threadIdx.x / 32 == 1) scheduleTiles(params);
        if (threadIdx.x >= 64 && copies(params)) copyRows(params, ring);
    }

    INFINI_INLINE gemm::Tile awaitTile(unsigned number) {
        queue_.consumerWait(number);
        return tiles_[number % kSlots];
    }
    INFINI_INLINE const TileTerms &awaitTerms(unsigned number) {
        hasTerms_[number % kSlots].await(number / kSlots);
        return terms_[number % kSlots];
    }
    INFINI_INLINE void releaseTile(unsigned number) { queue_.release(number); }

    static INFINI_INLINE int xTileBytes(const Params &params) {
        return params.tiling.schedule.tileRows * kSwizzleBytes;
    }
    static INFINI_INLINE float *scalesAt(const Params &params, const WgmmaParams &ring, int stage) {
        return reinterpret_cast<float *>(stageMemory() + ring.stages * ring.stageBytes) +
               stage * (kTilePlaces + params.tiling.schedule.tileRows);
    }

    Mbarrier full[kMostStages], empty[kMostStages];
    gemm::Staging<kMainloop != Mainloop::kWide> staging[2];

private:
    static constexpr unsigned kSlots = kMainloop == Mainloop::kWide ? 2 : 3;
    static constexpr int kCopyThreads = 64;

    static INFINI_INLINE bool copies(const Params &params) { return kBlockScales || gathers(params.tiling.rows.mode); }

    INFINI_INLINE void scheduleTiles(const Params &params) {
        gemm::TileScheduler scheduler(params.tiling);
#pragma unroll 1
        for (unsigned number = 0;; ++number) {
            const gemm::Tile tile = scheduler.next();
            queue_.producerAcquire(number);
            if (threadIdx.x % 32 == 0) {
                tiles_[number % kSlots] = tile;
                queue_.fullBarrier(number).arrive();
            }
            if (tile.count == 0) break;
            terms_[number % kSlots].template load<32>(params.tiling, tile, threadIdx.x % 32);
            hasTerms_[number % kSlots].arrive();
        }
        gemm::checkSegments(params.tiling);
    }

    INFINI_INLINE void loadTiles(const Params &params, const WgmmaParams &ring) {
        const bool isGated = params.tiling.columns.isGated, isPair = params.tiling.schedule.cluster > 1;
        const U64 policy = ring.streamsWeights ? kEvictFirst : kEvictNormally;
        const int firstBox = isPair ? blockIdx.x % 2 * ring.boxRows : 0, boxStep = (isPair ? 2 : 1) * ring.boxRows;
        RingPosition at;
#pragma unroll 1
        for (unsigned number = 0;; ++number) {
            const gemm::Tile tile = awaitTile(number);
            if (tile.count == 0) return;
            releaseTile(number);
            const int rows =
                gathers(params.tiling.rows.mode) ? 0 : (tile.count + ring.boxRows - 1) / ring.boxRows * ring.boxRows;
#pragma unroll 1
            for (int k = tile.firstStep * kStepK; k < (tile.firstStep + tile.steps) * kStepK; k += kStepK) {
                char *stage = stageMemory() + at.stage * ring.stageBytes;
                Mbarrier &done = full[at.stage];
                empty[at.stage].await(at.phase ^ 1);
                done.arriveAndExpect(kWeightStageBytes + kXTiles * rows * kSwizzleBytes);
                tmaLoad(stage, ring.weights, k, isGated ? 0 : tile.place, isGated ? 0 : tile.group,
                        isGated ? tile.group * ring.groupsOfEight + tile.place / 16 : 0, done, policy);
#pragma unroll 1
                for (int row = firstBox; row < rows; row += boxStep) {
#pragma unroll
                    for (int i = 0; i < kXTiles; ++i) {
                        char *box = stage + kWeightStageBytes + i * xTileBytes(params) + row * kSwizzleBytes;
                        if (isPair) {
                            tmaMulticast(box, ring.x, k + i * kStepK / kXTiles, tile.first + row, 0, 0, done, 3);
                        } else {
                            tmaLoad(box, ring.x, k + i * kStepK / kXTiles, tile.first + row, 0, 0, done);
                        }
                    }
                }
                at.advance(ring.stages);
            }
        }
    }

    INFINI_INLINE void copyRows(const Params &params, const WgmmaParams &ring) {
        const int thread = threadIdx.x % kCopyThreads;
        RingPosition at;
#pragma unroll 1
        for (unsigned number = 0;; ++number) {
            const gemm::Tile tile = awaitTile(number);
            if (tile.count == 0) break;
            const BlockScaleLoader<kCopyThreads> scales(params, tile, thread);
            const int *xRows = awaitTerms(number).xRows;
#pragma unroll 1
            for (int step = tile.firstStep; step < tile.firstStep + tile.steps; ++step) {
                empty[at.stage].await(at.phase ^ 1);
                if constexpr (kBlockScales) scales.start(scalesAt(params, ring, at.stage), step, xRows, tile.count);
#pragma unroll 1
                for (int i = 0; i < (!kSame<X, F8> && gathers(params.tiling.rows.mode) ? kXTiles : 0); ++i) {
                    gemm::gatherRows<kCopyThreads>(
                        stageMemory() + at.stage * ring.stageBytes + kWeightStageBytes + i * xTileBytes(params), xRows,
                        tile.count, params.x, U32(params.xPitch), (step * kXTiles + i) * kSwizzleBytes,
                        params.sizeK * int(sizeof(X)), thread);
                }
                full[at.stage].arriveAfterCopies();
                at.advance(ring.stages);
            }
            __syncwarp();
            releaseTile(number);
        }
        awaitCopiesToShared();
    }

    Pipeline<kSlots> queue_;
    Mbarrier hasTerms_[kSlots];
    gemm::Tile tiles_[kSlots];
    TileTerms terms_[kSlots];
};

} // namespace infini::scaled
