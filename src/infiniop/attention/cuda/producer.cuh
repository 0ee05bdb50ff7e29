// The producer warpgroup of wgmma_prefill.cuh. One warp schedules work tiles, one loads queries, and one each loads
// keys and values by TMA. All go through the same work tiles in the same order, and through their keys from last to
// first.
#pragma once

#include "infiniop/attention/cuda/load.cuh"
#include "infiniop/devices/nvidia/cuda/tma.cuh"
#include "infiniop/devices/nvidia/cuda/wgmma.cuh"

namespace infini::attention {

struct WorkTile {
    RowTile tile; // Has no rows when all work is done.
    int kvHead, steps;
    int skipped; // KV tiles before its key range
};

// It lives in shared memory, with the pipelines that the consumers wait on.
template <class T, int kHeadDim, int kValueDim, unsigned kMay> class Producer {
public:
    static constexpr WgmmaTiling tiling() { return {kHeadDim, kValueDim}; }
    static constexpr int kRows = WgmmaTiling::kRows, kKeys = tiling().keys();
    static constexpr int kConsumerWarps = kRows / 16;

    // By one thread, before a barrier.
    INFINI_INLINE void reset() {
        workQueue_.reset(kConsumerWarps + kLoaderWarps);
        queries.reset(kConsumerWarps);
        keys.reset(kConsumerWarps);
        values.reset(kConsumerWarps);
        fenceAsyncProxy();
    }

    // By the four warps of a warpgroup.
    INFINI_INLINE void run(const Params &params, const KvTensorMaps &maps, const TileSchedule &schedule) {
        const int warp = threadIdx.x / 32;
        if (warp == 0) loadCache<kHeadDim>(params, keys, keysAt(0).data, maps.k, maps.keysPerBox);
        if (warp == 1) loadCache<kValueDim>(params, values, valuesAt(0).data, maps.v, maps.keysPerBox);
        if (warp == 2) loadQueries(params);
        if (threadIdx.x == 96) scheduleTiles(params, schedule);
    }

    INFINI_INLINE WorkTile take(unsigned number) {
        const WorkTile work = see(number);
        __syncwarp();
        workQueue_.release(number);
        return work;
    }

    static INFINI_INLINE int firstKeyOf(const WorkTile &work, int step) {
        return (skippedOf(work) + work.steps - 1 - step) * kKeys;
    }
    static INFINI_INLINE int skippedOf(const WorkTile &work) {
        return (kMay & (kWindow | kChunks)) != 0 ? work.skipped : 0;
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

    Pipeline<tiling().queryStages()> queries;
    Pipeline<WgmmaTiling::kStages> keys, values;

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

    // Neighbouring work tiles differ in their head, so that each few heads end with their shortest tiles.
    static INFINI_INLINE WorkTile workAt(const Params &params, const TileSchedule &schedule, unsigned index) {
        const Geometry &g = params.geometry;
        const unsigned round = index / schedule.headsTogether;
        const RowTile tile = RowTiles{kRows}.at<kMay>(g, params.args, round % schedule.tiles);
        const KeyRange keys = g.rangeOf<kMay>(tile);
        const int skipped = keys.first / kKeys;
        return {tile, int(round / schedule.tiles * schedule.headsTogether + index % schedule.headsTogether),
                keys.first < keys.end ? (keys.end + kKeys - 1) / kKeys - skipped : 0, skipped};
    }

    INFINI_INLINE void scheduleTiles(const Params &params, const TileSchedule &schedule) {
        const auto next = [&] { return schedule.taken != nullptr ? gridDim.x + atomicAdd(schedule.taken, 1U) : ~0U; };
#pragma unroll 1
        for (unsigned number = 0;; ++number) {
            workQueue_.producerAcquire(number);
            WorkTile &work = slots_[number % kWorkStages];
            work.tile.rows = 0;
#pragma unroll 1
            for (unsigned index = number == 0 ? blockIdx.x : next(); index < schedule.workTiles; index = next()) {
                work = workAt(params, schedule, index);
                if (work.tile.rows > 0) break;
            }
            workQueue_.fullBarrier(number).arrive();
            if (work.tile.rows == 0) return;
        }
    }

    INFINI_INLINE void loadQueries(const Params &params) {
        const Geometry &g = params.geometry;
        const int lane = threadIdx.x % 32;
#pragma unroll 1
        for (unsigned number = 0;; ++number) {
            const WorkTile work = take(number);
            if (work.tile.rows == 0) return;
            queries.producerAcquire(number);
#pragma unroll 1
            for (int first = 0; first < kRows; first += 32) {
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

    // Each lane for which `row` lies in the tile issues the TMA loads of one box of keys.
    template <int kWidth>
    INFINI_INLINE void loadCache(const Params &params, Pipeline<kStages> &pipeline, char *stages, const TensorMap &map,
                                 int keysPerBox) {
        const Geometry &g = params.geometry;
        const int row = threadIdx.x % 32 * keysPerBox;
        unsigned item = 0;
#pragma unroll 1
        for (unsigned number = 0;; ++number) {
            const WorkTile work = see(number);
            if (work.tile.rows == 0) return;
            // The table has no entries beyond the sequence. Those boxes repeat the last one, and are masked.
            const int lastBox = (work.tile.sequence.keys - 1) / keysPerBox * keysPerBox;
#pragma unroll 1
            for (int left = work.steps; left > 0; --left, ++item) {
                const int key = min((skippedOf(work) + left - 1) * kKeys + row, lastBox);
                int page = g.pageOf<false, kMay>(params.args, work.tile.sequence.index, key / g.pageSize);
                int token = key % g.pageSize;
                if constexpr ((kMay & kPackedKeys) != 0) token += page, page = 0;
                pipeline.producerAcquire(item);
                if (row == 0) pipeline.fullBarrier(item).arriveAndExpect(kKeys * kWidth * sizeof(T));
                __syncwarp();
#pragma unroll
                for (int column = 0; column < kWidth; column += SwizzledMatrix<kKeys>::kTileColumns) {
                    if (row < kKeys) {
                        tmaLoad(stageOf<kWidth>(stages, item).packAt(row, column), map, column, token, work.kvHead,
                                page, pipeline.fullBarrier(item));
                    }
                }
            }
            // Not sooner, since a block that holds more work tiles in advance evens out worse with the others.
            __syncwarp();
            workQueue_.release(number);
        }
    }

    Pipeline<kWorkStages> workQueue_;
    WorkTile slots_[kWorkStages];
};

} // namespace infini::attention
