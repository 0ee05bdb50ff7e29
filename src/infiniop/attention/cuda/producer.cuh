// The producer warpgroup of wgmma_prefill.cuh. One warp claims work tiles, one loads queries, and one each loads
// keys and values by TMA. All go through the same work tiles in the same order, and through their keys from last to
// first.
#pragma once

#include "infiniop/attention/cuda/indices.cuh"
#include "infiniop/attention/cuda/load.cuh"
#include "infiniop/attention/cuda/work_tile.cuh"
#include "infiniop/devices/nvidia/cuda/tma.cuh"
#include "infiniop/devices/nvidia/cuda/wgmma.cuh"

namespace infini::attention {

// It lives in shared memory, with the pipelines that the consumers wait on.
template <class T, int kHeadDim, int kValueDim, unsigned kMay> class Producer {
public:
    static constexpr bool kHasF8Cache = (kMay & kF8Cache) != 0;
    static constexpr WgmmaTiling tiling() { return {kHeadDim, kValueDim, kHasF8Cache}; }
    static constexpr int kRows = WgmmaTiling::kRows, kKeys = tiling().keys();
    static constexpr int kConsumerWarps = kRows / 16;

    // By one thread, before a barrier.
    INFINI_INLINE void reset() {
        constexpr int kExpanderWarps = kHasF8Cache ? 4 : 0;
        workQueue_.reset(kConsumerWarps + kLoaderWarps + kExpanderWarps);
        queries.reset(kConsumerWarps);
        keys.reset(kConsumerWarps, max(32 * kExpanderWarps, 1));
        values.reset(kConsumerWarps, max(32 * kExpanderWarps, 1));
        if constexpr (kHasF8Cache) {
            keyCodes.reset(kExpanderWarps);
            valueCodes.reset(kExpanderWarps);
        }
        fenceAsyncProxy();
    }

    // By the four warps of a warpgroup.
    INFINI_INLINE void run(const Params &params, const KvTensorMaps &maps, const TileSchedule &schedule) {
        const int warp = uniform(threadIdx.x / 32);
        if (warp < 2) { // One copy of the code serves both.
            const bool isKeys = warp == 0;
            const TensorMap &map = isKeys ? maps.k : maps.v;
            const int width = isKeys ? kHeadDim : kValueDim;
            if constexpr (kHasF8Cache) {
                loadCache(params, isKeys ? keyCodes : valueCodes, isKeys ? keyCodesAt(0) : valueCodesAt(0), width, map,
                          maps.keysPerBox);
            } else {
                loadCache(params, isKeys ? keys : values, isKeys ? keysAt(0).data : valuesAt(0).data, width, map,
                          maps.keysPerBox);
            }
        }
        if (warp == 2) loadQueries(params);
        if (warp == 3) scheduleTiles(params, schedule);
    }

    INFINI_INLINE WorkTile take(unsigned number) {
        const WorkTile work = see(number);
        __syncwarp();
        workQueue_.release(number);
        return work;
    }

    // Again for the epilogue, so that it takes no registers meanwhile. It arrives with its queries.
    INFINI_INLINE const WorkTile &recall(unsigned number) const { return kept_[number % (kQueryStages + 1)]; }

    static INFINI_INLINE int firstKeyOf(const WorkTile &work, int step) {
        return (work.skipped + work.steps - 1 - step) * kKeys;
    }

    // Queries are numbered by work tile; keys and values by step, counting through all work tiles.
    static INFINI_INLINE SwizzledMatrix<kRows> queriesAt(unsigned number) {
        return {tiles() + number % kQueryStages * kQueryBytes};
    }
    static INFINI_INLINE SwizzledMatrix<kKeys> keysAt(unsigned number) {
        return stageOf<kHeadDim>(tiles() + kQueryStages * kQueryBytes, number);
    }
    static INFINI_INLINE SwizzledMatrix<kKeys> valuesAt(unsigned number) {
        return stageOf<kValueDim>(keysAt(0).data + kStages * kKeys * kHeadDim * sizeof(T), number);
    }

    // An F8 cache's tiles as they are stored, one row after the other.
    static constexpr unsigned kCodeStages = kHasF8Cache ? tiling().codeStages() : 1;
    static INFINI_INLINE char *keyCodesAt(unsigned number) {
        return valuesAt(0).data + kStages * kKeys * kValueDim * sizeof(T) + number % kCodeStages * (kKeys * kHeadDim);
    }
    static INFINI_INLINE char *valueCodesAt(unsigned number) {
        return keyCodesAt(0) + kCodeStages * kKeys * kHeadDim + number % kCodeStages * (kKeys * kValueDim);
    }

    // Without one, each consumer warp has some of that room for its results.
    static INFINI_INLINE char *resultsOf(int warp) { return keyCodesAt(0) + warp * 16 * kSwizzleBytes; }

    Pipeline<tiling().queryStages()> queries;
    Pipeline<WgmmaTiling::kStages> keys, values;
    Pipeline<kCodeStages> keyCodes, valueCodes;

private:
    static constexpr unsigned kQueryStages = tiling().queryStages(), kStages = WgmmaTiling::kStages;
    static constexpr int kQueryBytes = kRows * kHeadDim * sizeof(T);
    static constexpr int kLoaderWarps = 3;
    static constexpr unsigned kWorkStages = 2;

    static INFINI_INLINE char *tiles() {
        extern __shared__ char producerMemory[];
        return producerMemory + -sharedAddressOf(producerMemory) % kSwizzlePeriod;
    }
    template <int kWidth> static INFINI_INLINE SwizzledMatrix<kKeys> stageOf(char *first, unsigned number) {
        return {first + number % kStages * (kKeys * kWidth * int(sizeof(T)))};
    }

    INFINI_INLINE WorkTile see(unsigned number) {
        workQueue_.consumerWait(number);
        return slots_[number % kWorkStages];
    }

    INFINI_INLINE void scheduleTiles(const Params &params, const TileSchedule &schedule) {
        const bool leads = threadIdx.x % 32 == 0;
        const auto after = [&](unsigned index) {
            if (schedule.taken == nullptr) return index + gridDim.x;
            return gridDim.x + __shfl_sync(~0U, leads ? atomicAdd(schedule.taken, 1U) : 0, 0);
        };
        WorkTile work{};
#pragma unroll 1
        for (unsigned number = 0, index = blockIdx.x; number == 0 || work.tile.rows > 0; ++number) {
            // Work that is claimed early evens out worse among the blocks, but short tiles leave no time to do it
            // later.
            if (work.steps > 2) workQueue_.producerAcquire(number);
            work.tile.rows = 0;
#pragma unroll 1
            for (index = number == 0 ? index : after(index); index < schedule.workTiles; index = after(index)) {
                work = workTileAt<kMay>(params, schedule, kRows, kKeys, index);
                if (work.tile.rows > 0 || schedule.order != nullptr) break; // That has no gaps.
            }
            workQueue_.producerAcquire(number);
            __syncwarp();
            if (leads) {
                slots_[number % kWorkStages] = work;
                workQueue_.fullBarrier(number).arrive();
            }
        }
        checkSequences<kMay>(params);
    }

    INFINI_INLINE void loadQueries(const Params &params) {
        const Geometry &g = params.geometry;
        const int lane = threadIdx.x % 32;
#pragma unroll 1
        for (unsigned number = 0;; ++number) {
            const WorkTile work = take(number);
            if (work.tile.rows == 0) return;
            queries.producerAcquire(number);
            if (lane == 0) kept_[number % (kQueryStages + 1)] = work;
#pragma unroll 1
            for (int first = 0; first < (work.tile.rows > 64 ? kRows : 64); first += 32) {
                const I64 offset = offsetOfQuery(g, work.tile, work.kvHead, first + lane);
                startLoadingRows<32, 32, kHeadDim>(
                    lane, static_cast<const T *>(params.args.q), g.headDim, true,
                    [&](int row) { return __shfl_sync(~0U, offset, row); },
                    [&](int row, int column) { return queriesAt(number).packAt(first + row, column); });
            }
            awaitCopiesToShared();
            fenceAsyncProxy();
            __syncwarp();
            if (lane == 0) queries.fullBarrier(number).arrive();
        }
    }

    // Each lane for which `row` lies in the tile looks up one box of keys.
    template <unsigned kDepth>
    INFINI_INLINE void loadCache(const Params &params, Pipeline<kDepth> &pipeline, char *stages, int width,
                                 const TensorMap &map, int keysPerBox) {
        const Geometry &g = params.geometry;
        constexpr int kBytes = kHasF8Cache ? 1 : sizeof(T), kWidest = kHeadDim > kValueDim ? kHeadDim : kValueDim;
        constexpr int kColumnsOfBox = kHasF8Cache ? kWidest : SwizzledMatrix<kKeys>::kTileColumns;
        const int boxWidth = kHasF8Cache ? width : kColumnsOfBox;
        const int row = threadIdx.x % 32 * keysPerBox;
        if (row == 0) prefetchTensorMap(map);
        unsigned item = 0;
#pragma unroll 1
        for (unsigned number = 0;; ++number) {
            const WorkTile work = see(number);
            if (uniform(work.tile.rows) == 0) return;
            // The table has entries only for the keys in use. Other boxes repeat the nearest one, and are masked.
            const Sequence &sequence = work.tile.sequence;
            const int firstBox = g.rangeOf<kMay>(sequence, 0).first & -keysPerBox;
            const int lastBox = (sequence.keys - 1) & -keysPerBox;
            const U64 policy = uniform(sequence.queries * g.group) > kRows ? kEvictNormally : kEvictFirst;
#pragma unroll 1
            for (int left = uniform(work.steps); left > 0; --left, ++item) {
                const int key = min(max((work.skipped + left - 1) * kKeys + row, firstBox), lastBox);
                int page = g.pageOf<true, kMay>(params.args, sequence.index, g.byPageSize.quotientOf(key));
                int token = g.byPageSize.remainderOf(key);
                if constexpr ((kMay & kPackedKeys) != 0) token += page, page = 0;
                const int head = uniform(work.kvHead);
                pipeline.producerAcquire(item);
                Mbarrier &full = pipeline.fullBarrier(item);
                if (row == 0) full.arriveAndExpect(kKeys * width * kBytes);
                __syncwarp();
                // TMA takes its operands from uniform registers, so one lane issues what the others have looked up.
                char *stage = stages + item % kDepth * (kKeys * width * kBytes);
#pragma unroll 1
                for (int first = 0, lane = 0; first < kKeys; first += keysPerBox, ++lane) {
                    const int itsToken = __shfl_sync(~0U, token, lane), itsPage = __shfl_sync(~0U, page, lane);
                    if (!isElected()) continue;
#pragma unroll
                    for (int column = 0; column < kWidest; column += kColumnsOfBox) {
                        if (column < width)
                            tmaLoad(stage + (column * kKeys + first * boxWidth) * kBytes, map, column, itsToken, head,
                                    itsPage, full, policy);
                    }
                }
            }
            // Not sooner, since a block that holds more work tiles in advance evens out worse with the others.
            __syncwarp();
            workQueue_.release(number);
        }
    }

    Pipeline<kWorkStages> workQueue_;
    WorkTile slots_[kWorkStages], kept_[kQueryStages + 1];
};

} // namespace infini::attention
