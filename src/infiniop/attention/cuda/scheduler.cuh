// The kernels around a prefill. Before it, one block reads the lengths, splits the keys of sequences whose rows cannot
// fill the GPU, and puts the longest work first. After it, the splits are merged.
#pragma once

#include "infiniop/attention/cuda/epilogue.cuh"
#include "infiniop/attention/cuda/indices.cuh"
#include "infiniop/attention/cuda/work_tile.cuh"

namespace infini::attention {

template <unsigned kMay> class Scheduler {
public:
    INFINI_INLINE Scheduler(const Params &params, const TileSchedule &schedule)
        : params_(params), schedule_(schedule), own_(read(min(int(threadIdx.x), params.geometry.sequences - 1))) {}

    // A counting sort, and then a running sum of the work tiles.
    INFINI_INLINE void run() {
        __shared__ unsigned buckets[kBuckets];
        if (threadIdx.x < kBuckets) buckets[threadIdx.x] = 0;
        chooseWaves();
        forEach([&](const Entry &entry) { atomicAdd(&buckets[bucketOf(entry)], 1); });
        __syncthreads();
        if (threadIdx.x < 32) {
            const unsigned first = buckets[2 * threadIdx.x], second = buckets[2 * threadIdx.x + 1];
            const unsigned through = runningSumOfLanes(first + second);
            buckets[2 * threadIdx.x] = through - second - first;
            buckets[2 * threadIdx.x + 1] = through - second;
        }
        __syncthreads();
        forEach([&](const Entry &entry) {
            const int splits = splitsOf(entry, waves_);
            schedule_.order[atomicAdd(&buckets[bucketOf(entry)], 1)] = {entry.sequence, splits,
                                                                        unsigned(entry.load.tiles * splits)};
        });
        numberWorkTiles();
    }

private:
    static constexpr int kBuckets = 64, kChoices = kMostWaves + 1, kWarps = kSchedulerThreads / 32;

    struct Entry {
        Sequence sequence;
        SequenceLoad load;
    };

    INFINI_INLINE Entry read(int index) const {
        const Geometry &g = params_.geometry;
        const Sequence sequence = g.sequenceAt<kMay>(params_.args, index);
        return {sequence, loadOf<kMay>(g, sequence, schedule_.rowsPerTile, schedule_.keysPerStep)};
    }

    template <class Visit> INFINI_INLINE void forEach(Visit visit) const {
#pragma unroll 1
        for (int index = threadIdx.x; index < params_.geometry.sequences; index += kSchedulerThreads)
            visit(index == threadIdx.x ? own_ : read(index));
    }

    INFINI_INLINE int splitsOf(const Entry &entry, int waves) const {
        return entry.load.splitsFor(float(waves) * blocksPerStep_);
    }

    // Ends with a barrier.
    INFINI_INLINE void chooseWaves() {
        __shared__ float exchange[3][kWarps * kChoices];
        float steps[1] = {}, work[kChoices] = {}, longest[kChoices] = {};
        forEach([&](const Entry &entry) { steps[0] += float(entry.load.tiles) * float(entry.load.steps); });
        reduceGroup<kSchedulerThreads>(steps, exchange[0], Plus());
        blocksPerStep_ = __fdividef(schedule_.multiprocessors, steps[0]);
        forEach([&](const Entry &entry) {
#pragma unroll
            for (int waves = 0; waves < kChoices; ++waves) {
                work[waves] += entry.load.workWith(splitsOf(entry, waves));
                longest[waves] = fmaxf(longest[waves], entry.load.timeWith(splitsOf(entry, waves)));
            }
        });
        reduceGroup<kSchedulerThreads>(work, exchange[1], Plus());
        reduceGroup<kSchedulerThreads>(longest, exchange[2], FloatMax());
        float best = makespanOf(work[0], longest[0], schedule_.multiprocessors);
#pragma unroll
        for (int waves = 1; waves < kChoices; ++waves) {
            const float time = makespanOf(work[waves], longest[waves], schedule_.multiprocessors);
            if (time < kWorthSplitting * best) best = time, waves_ = waves;
        }
    }

    // Split sequences come first, so that their work tiles number the partial results. Then four buckets an octave.
    INFINI_INLINE int bucketOf(const Entry &entry) const {
        if (entry.load.tiles == 0) return kBuckets - 1;
        if (splitsOf(entry, waves_) > 1) return 0;
        return max(kBuckets - 2 - int(4 * __log2f(float(entry.load.steps + 1))), 1);
    }

    // Each firstWork has held the sequence's own count.
    INFINI_INLINE void numberWorkTiles() const {
        __shared__ unsigned ofWarps[kWarps];
        const int sequences = params_.geometry.sequences, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
        unsigned passed = 0;
#pragma unroll 1
        for (int index = threadIdx.x; index - int(threadIdx.x) < sequences; index += kSchedulerThreads) {
            __syncthreads();
            const unsigned own = index < sequences ? schedule_.order[index].firstWork : 0;
            const unsigned through = runningSumOfLanes(own);
            if (lane == 31) ofWarps[warp] = through;
            __syncthreads();
            const unsigned ofWarp = lane < kWarps ? ofWarps[lane] : 0;
            const unsigned before = passed + __reduce_add_sync(~0U, lane < warp ? ofWarp : 0);
            if (index < sequences) schedule_.order[index].firstWork = before + through - own;
            passed += __reduce_add_sync(~0U, ofWarp);
        }
    }

    const Params &params_;
    const TileSchedule &schedule_;
    const Entry own_;
    float blocksPerStep_;
    int waves_ = 0;
};

template <unsigned kMay>
__global__ __launch_bounds__(kSchedulerThreads) void prepare(const __grid_constant__ Params params,
                                                             const __grid_constant__ TileSchedule schedule) {
    if (threadIdx.x / 32 == 1) prefetchIndices(params);
    awaitPreviousKernel();
    if (threadIdx.x == 0) *schedule.taken = 0;
    if (schedule.order == nullptr || !schedule.isNeeded()) return;
    for (int i = threadIdx.x; i < schedule.mostPartials; i += kSchedulerThreads)
        schedule.records[i].splits = 1; // Not all will be reached.
    Scheduler<kMay>(params, schedule).run();
}

// A block for each work tile that may be a split. Those of one tile share its rows.
template <class T, int kValueDim, unsigned kMay>
__global__ __launch_bounds__(kCombineTileThreads, 2) void combineTiles(const __grid_constant__ Params params,
                                                                       const __grid_constant__ TileSchedule schedule) {
    using Columns = PartialColumns<kValueDim>;
    awaitPreviousKernel();
    WorkTile work = schedule.records[blockIdx.x];
    if (!schedule.isNeeded() || work.splits <= 1) return;
    work.index -= work.split * schedule.headsTogether.value;
    const I64 stride = I64(schedule.headsTogether.value) * schedule.rowsPerTile * partialFloats(kValueDim);
#pragma unroll 1
    for (int i = threadIdx.x;; i += kCombineTileThreads) {
        const int row = i / Columns::kPerRow * work.splits + work.split;
        if (row >= work.tile.rows) return;
        Columns columns(i % Columns::kPerRow);
        const float *first = partialOf<kValueDim>(schedule, work.index, row);
        columns.absorbAll(work.splits, [&](int split) { return first + split * stride; });
        columns.template storeOutput<T, kMay>(params, work.tile.sequence, work.kvHead, work.tile.firstRow + row);
    }
}

} // namespace infini::attention
