// The producer warpgroup of wgmma.cuh. One warp schedules tiles and fetches their terms, one thread issues the TMA
// loads, and two warps copy what TMA cannot: gathered rows, and the scales of a few. The two blocks of a cluster have
// the same rows, of which each loads half for both.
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
    static constexpr bool kScalesRows = kBlockScales && kSame<X, F8> && kMainloop == Mainloop::kPromoted;

    // By all threads, before a barrier.
    INFINI_INLINE void reset(const Params &params) {
        if (threadIdx.x < kMostStages) {
            full[threadIdx.x].reset(1 + (copies(params) ? kCopyThreads : 0));
            empty[threadIdx.x].reset(kConsumerWarps * params.tiling.schedule.cluster);
        }
        if (threadIdx.x == 32) queue_.reset(kConsumerWarps + 1 + (copies(params) ? kCopyThreads / 32 : 0));
        if (threadIdx.x / 32 == 2 && threadIdx.x % 32 < kSlots)
            hasTerms_[threadIdx.x % 32].reset(32), hasTable_[threadIdx.x % 32].reset(32);
        if (threadIdx.x == 96) claimIsDue_.reset(1);
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }

    // By the four warps of a warpgroup.
    INFINI_INLINE void run(const Params &params, const WgmmaParams &ring) {
        if (threadIdx.x == 0) loadTiles(params, ring);
        if (threadIdx.x / 32 == 1) scheduleTiles(params, ring);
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
    // For each step, the scale of the tile's gates and that of its other places.
    INFINI_INLINE const float2 *awaitScaleTable(unsigned number) {
        hasTable_[number % kSlots].await(number / kSlots);
        return scaleTables_[number % kSlots];
    }
    INFINI_INLINE void releaseTile(unsigned number) { queue_.release(number); }

    static INFINI_INLINE int xTileBytes(const Params &params) {
        return params.tiling.schedule.tileRows * kSwizzleBytes;
    }
    static INFINI_INLINE float *scalesAt(const Params &params, const WgmmaParams &ring, int stage) {
        return reinterpret_cast<float *>(stageMemory() + ring.stages * ring.stageBytes +
                                         stage * rowScaleBytesOf(params.tiling.schedule.tileRows));
    }

    Mbarrier full[kMostStages], empty[kMostStages];
    gemm::Staging<kMainloop != Mainloop::kWide, kMainloop == Mainloop::kTall ? 16 : 32> staging[2];

private:
    static constexpr unsigned kSlots = kMainloop == Mainloop::kWide || kMainloop == Mainloop::kTall ? 2 : 3;
    static constexpr int kCopyThreads = 64, kClaimLead = 3;

    static INFINI_INLINE bool copies(const Params &params) {
        return kScalesRows ? params.xBlocks.data != nullptr : !kSame<X, F8> && gathers(params.tiling.rows.mode);
    }

    // The lane's entry of the table, among those from `first` on.
    static INFINI_INLINE float2 loadTableEntry(const Params &params, const gemm::Tile &tile, int first) {
        const gemm::Scales &scales = params.weightBlocks;
        const int step = first + threadIdx.x % 32;
        if (scales.data == nullptr || step >= tile.steps) return {1, 1};
        const auto ofPlace = [&](int place) {
            return scales.at(tile.group,
                             params.tiling.columns.lineOf(place))[(tile.firstStep + step) * scales.blockStride];
        };
        return {ofPlace(tile.place), ofPlace(tile.place + 8)};
    }

    // The first block of a cluster claims an item when its loads near the end of the last, and tells the other. So
    // neighbouring items start together, and find each other's operands in the L2 cache.
    INFINI_INLINE unsigned claimItem(const Params &params, const WgmmaParams &ring, unsigned claim) {
        const int cluster = params.tiling.schedule.cluster;
        const bool isFirst = cluster == 1 || blockIdx.x % 2 == 0;
        unsigned item = 0;
        if (threadIdx.x % 32 == 0) {
            if (!isFirst) claimIsDue_.arriveAndExpect(sizeof(claimedItem_));
            claimIsDue_.await(claim);
            item = isFirst ? gridDim.x / cluster + atomicAdd(ring.claimed, 1) : claimedItem_;
            if (isFirst && cluster > 1) sendToBlock(1, claimedItem_, item, claimIsDue_);
        }
        return uniform(item);
    }

    INFINI_INLINE void scheduleTiles(const Params &params, const WgmmaParams &ring) {
        gemm::TileScheduler scheduler(params.tiling);
#pragma unroll 1
        for (unsigned number = 0;; ++number) {
            if (ring.claimed != nullptr && number > 0) scheduler.skipTo(claimItem(params, ring, number - 1));
            const gemm::Tile tile = scheduler.next();
            // Ahead of the weights, which would hold it up for microseconds.
            const bool hasTable = kBlockScales && ring.hasScaleTable;
            float2 entry = hasTable ? loadTableEntry(params, tile, 0) : float2{};
            queue_.producerAcquire(number);
            if (threadIdx.x % 32 == 0) {
                tiles_[number % kSlots] = tile;
                queue_.fullBarrier(number).arrive();
            }
            if (tile.count == 0) break;
#pragma unroll 1
            for (int first = 0; hasTable && first < tile.steps; first += 32) {
                scaleTables_[number % kSlots][first + threadIdx.x % 32] = entry;
                entry = loadTableEntry(params, tile, first + 32);
            }
            if constexpr (kBlockScales) hasTable_[number % kSlots].arrive();
            terms_[number % kSlots].template load<32>(params.tiling, tile, threadIdx.x % 32);
            hasTerms_[number % kSlots].arrive();
        }
        gemm::checkSegments(params.tiling);
    }

    INFINI_INLINE void loadTiles(const Params &params, const WgmmaParams &ring) {
        const bool isPair = params.tiling.schedule.cluster > 1;
        const U64 policy = ring.streamsWeights ? kEvictFirst : kEvictNormally;
        const int firstBox = isPair ? blockIdx.x % 2 * ring.boxRows : 0, boxStep = (isPair ? 2 : 1) * ring.boxRows;
        RingPosition at;
#pragma unroll 1
        for (unsigned number = 0;; ++number) {
            const gemm::Tile tile = awaitTile(number);
            if (tile.count == 0) return;
            releaseTile(number);
            const int3 corner = params.tiling.columns.isGated
                                    ? int3{0, 0, tile.group * ring.groupsOfEight + tile.place / 16}
                                    : int3{tile.place, tile.group, 0};
            // The scales of x are dense along its rows, and each step's start at a whole pack.
            const gemm::Scales &scales = params.xBlocks;
            constexpr bool kHasScales = kBlockScales && kMainloop == Mainloop::kWide;
            const int scaleBytes = kHasScales ? (tile.first % 4 + tile.count + 3) / 4 * kPackBytes : 0;
            // By then the other block has consumed a step of this tile, and so has read its item.
            const int claimStep = isPair && blockIdx.x % 2 == 1 ? -1 : max(tile.steps - kClaimLead, ring.stages);
            const int rows =
                gathers(params.tiling.rows.mode) ? 0 : (tile.count + ring.boxRows - 1) / ring.boxRows * ring.boxRows;
#pragma unroll 1
            for (int step = 0; step < tile.steps; ++step) {
                const int k = (tile.firstStep + step) * kStepK;
                char *stage = stageMemory() + at.stage * ring.stageBytes;
                Mbarrier &done = full[at.stage];
                empty[at.stage].await(at.phase ^ 1);
                done.arriveAndExpect(kWeightStageBytes + kXTiles * rows * kSwizzleBytes + scaleBytes);
                tmaLoad(stage, ring.weights, k, corner.x, corner.y, corner.z, done, policy);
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
                if constexpr (kHasScales)
                    tmaLoadBytes(scalesAt(params, ring, at.stage),
                                 scales.data + (tile.firstStep + step) * scales.blockStride + tile.first / 4 * 4,
                                 scaleBytes, done);
                if (ring.claimed != nullptr && step == claimStep) claimIsDue_.arrive();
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
            const int *xRows = kSame<X, F8> ? nullptr : awaitTerms(number).xRows; // F8 rows are never gathered.
#pragma unroll 1
            for (int step = tile.firstStep; step < tile.firstStep + tile.steps; ++step) {
                empty[at.stage].await(at.phase ^ 1);
                if constexpr (kScalesRows)
                    startRowScales<kCopyThreads>(params, scalesAt(params, ring, at.stage), step, tile.count, thread,
                                                 [&](int row) { return tile.first + row; });
#pragma unroll 1
                for (int i = 0; i < (kSame<X, F8> ? 0 : kXTiles); ++i) {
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
    Mbarrier hasTerms_[kSlots], hasTable_[kSlots], claimIsDue_;
    U32 claimedItem_;
    float2 scaleTables_[kSlots][kBlockScales ? kMostTableSteps : 1];
    gemm::Tile tiles_[kSlots];
    TileTerms terms_[kSlots];
};

} // namespace infini::scaled
