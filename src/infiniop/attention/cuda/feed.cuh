// The warps that feed the warpgroups of warpgroups.cuh. One hands out jobs, and one each loads queries, keys and
// values. All go through the same jobs in the same order, and the keys of a job from last to first.
#pragma once

#include "infiniop/attention/cuda/rows.cuh"
#include "infiniop/devices/nvidia/cuda/tma.cuh"
#include "infiniop/devices/nvidia/cuda/wgmma.cuh"

namespace infini::attention {

struct Job {
    Tile tile; // Has no rows when all work is done.
    int kvHead, steps;
};

// A block's shared memory.
template <class T, int kDepth, int kValueDepth> class Feed {
public:
    static constexpr WarpgroupTiling tiling() { return {kDepth, kValueDepth}; }
    static constexpr int kRows = WarpgroupTiling::kRows, kKeys = tiling().keys();
    static constexpr int kWorkerWarps = kRows / 16;

    // By one thread, before a barrier.
    INFINI_INLINE void reset() {
        jobs_.reset(kWorkerWarps + kLoaderWarps);
        queries.reset(kWorkerWarps);
        keys.reset(kWorkerWarps);
        values.reset(kWorkerWarps);
        fenceAsyncProxy();
    }

    // By the four warps of a warpgroup.
    INFINI_INLINE void run(const Params &params, const CacheMaps &maps, const Schedule &schedule) {
        const int warp = threadIdx.x / 32;
        if (warp == 0) loadCache<kDepth>(params, keys, keysAt(0).data, maps.k, maps.keysPerBox);
        if (warp == 1) loadCache<kValueDepth>(params, values, valuesAt(0).data, maps.v, maps.keysPerBox);
        if (warp == 2) loadQueries(params);
        if (threadIdx.x == 96) handOutJobs(params, schedule);
    }

    INFINI_INLINE Job take(unsigned number) {
        const Job job = see(number);
        __syncwarp();
        jobs_.release(number);
        return job;
    }

    static INFINI_INLINE int firstKeyOf(const Job &job, int step) { return (job.steps - 1 - step) * kKeys; }

    // Queries are numbered by job; keys and values by step, counting through all jobs.
    static INFINI_INLINE SwizzledMatrix<kRows> queriesAt(unsigned number) {
        return {tiles() + number % kQueryStages * kQueryBytes};
    }
    static INFINI_INLINE SwizzledMatrix<kKeys> keysAt(unsigned number) {
        return stageOf<kDepth>(tiles() + kQueryStages * kQueryBytes, number);
    }
    static INFINI_INLINE SwizzledMatrix<kKeys> valuesAt(unsigned number) {
        return stageOf<kValueDepth>(keysAt(0).data + kStages * kKeys * kDepth * sizeof(T), number);
    }

    Pipeline<tiling().queryStages()> queries;
    Pipeline<WarpgroupTiling::kStages> keys, values;

private:
    static constexpr unsigned kQueryStages = tiling().queryStages(), kStages = WarpgroupTiling::kStages;
    static constexpr int kQueryBytes = kRows * kDepth * sizeof(T);
    static constexpr int kLoaderWarps = 3;
    static constexpr unsigned kJobStages = 2;

    static INFINI_INLINE char *tiles() {
        extern __shared__ char feedMemory[];
        return feedMemory + -sharedAddressOf(feedMemory) % kSwizzlePeriod;
    }
    template <int kWidth> static INFINI_INLINE SwizzledMatrix<kKeys> stageOf(char *first, unsigned number) {
        return {first + number % kStages * (kKeys * kWidth * int(sizeof(T)))};
    }

    INFINI_INLINE Job see(unsigned number) {
        jobs_.consumerWait(number);
        return slots_[number % kJobStages];
    }

    // Neighbouring jobs differ in their head, so that each few heads end with their shortest tiles.
    static INFINI_INLINE Job jobAt(const Params &params, const Schedule &schedule, unsigned index) {
        const Geometry &g = params.geometry;
        const unsigned round = index / schedule.headsTogether;
        const Tile tile = Tiles{kRows}.at(g, params.args, round % schedule.tiles);
        return {tile, int(round / schedule.tiles * schedule.headsTogether + index % schedule.headsTogether),
                (g.visibleTo(tile) + kKeys - 1) / kKeys};
    }

    INFINI_INLINE void handOutJobs(const Params &params, const Schedule &schedule) {
        const auto next = [&] { return schedule.taken != nullptr ? gridDim.x + atomicAdd(schedule.taken, 1U) : ~0U; };
#pragma unroll 1
        for (unsigned number = 0;; ++number) {
            jobs_.producerAcquire(number);
            Job &job = slots_[number % kJobStages];
            job.tile.rows = 0;
#pragma unroll 1
            for (unsigned index = number == 0 ? blockIdx.x : next(); index < schedule.jobs; index = next()) {
                job = jobAt(params, schedule, index);
                if (job.tile.rows > 0) break;
            }
            jobs_.fullBarrier(number).arrive();
            if (job.tile.rows == 0) return;
        }
    }

    INFINI_INLINE void loadQueries(const Params &params) {
        const Geometry &g = params.geometry;
        const int lane = threadIdx.x % 32;
#pragma unroll 1
        for (unsigned number = 0;; ++number) {
            const Job job = take(number);
            if (job.tile.rows == 0) return;
            queries.producerAcquire(number);
#pragma unroll 1
            for (int first = 0; first < kRows; first += 32) {
                const I64 offset = offsetOfQuery(g, job.tile, job.kvHead, first + lane);
                startLoadingRows<32, 32, kDepth>(
                    lane, static_cast<const T *>(params.args.q), g.depth, true,
                    [&](int row) { return __shfl_sync(~0U, offset, row); },
                    [&](int row, int column) { return queriesAt(number).packAt(first + row, column); });
            }
            awaitCopiesToShared();
            fenceAsyncProxy();
            __syncwarp();
            if (lane == 0) queries.fullBarrier(number).arrive();
        }
    }

    // Each lane for which `row` lies in the tile copies one box of keys.
    template <int kWidth>
    INFINI_INLINE void loadCache(const Params &params, Pipeline<kStages> &handover, char *stages, const TensorMap &map,
                                 int keysPerBox) {
        const Geometry &g = params.geometry;
        const int row = threadIdx.x % 32 * keysPerBox;
        unsigned item = 0;
#pragma unroll 1
        for (unsigned number = 0;; ++number) {
            const Job job = see(number);
            if (job.tile.rows == 0) return;
            // The table has no entries beyond the sequence. Those boxes repeat the last one, and are masked.
            const int lastBox = (job.tile.sequence.keys - 1) / keysPerBox * keysPerBox;
#pragma unroll 1
            for (int left = job.steps; left > 0; --left, ++item) {
                const int key = min((left - 1) * kKeys + row, lastBox);
                const int page = g.pageOf(params.args, job.tile.sequence.index, key / g.pageSize);
                const int token = key % g.pageSize;
                handover.producerAcquire(item);
                if (row == 0) handover.fullBarrier(item).arriveAndExpect(kKeys * kWidth * sizeof(T));
                __syncwarp();
#pragma unroll
                for (int column = 0; column < kWidth; column += SwizzledMatrix<kKeys>::kTileColumns) {
                    if (row < kKeys) {
                        tmaLoad(stageOf<kWidth>(stages, item).packAt(row, column), map, column, token, job.kvHead, page,
                                handover.fullBarrier(item));
                    }
                }
            }
            // Not sooner, since a block that holds more jobs in advance evens out worse with the others.
            __syncwarp();
            jobs_.release(number);
        }
    }

    Pipeline<kJobStages> jobs_;
    Job slots_[kJobStages];
};

} // namespace infini::attention
