// Prefill on sm_90. Each multiprocessor keeps one block, which loads its next job while it finishes the last. Two
// warpgroups take 64 rows each, and take turns on the tensor cores, so that the softmax of one runs beside the products
// of the other. The keys go from last to first, which leaves all masking to the first steps.
#pragma once

#include "infiniop/attention/cuda/feed.cuh"

namespace infini::attention {

template <class T, int kDepth, int kValueDepth> class Worker {
public:
    using Feed = attention::Feed<T, kDepth, kValueDepth>;

    INFINI_INLINE Worker(const Params &params, Feed &feed, int warpgroup)
        : params_(params), feed_(feed), warpgroup_(warpgroup) {}

    INFINI_INLINE void run() {
        checkIndices();
        if (warpgroup_ == 1) namedBarrierArrive(kTurnBarrier, kWorkers);
#pragma unroll 1
        for (;; ++number_) {
            Job job = feed_.take(number_);
            if (uniform(job.tile.rows) == 0) break;
            job.steps = uniform(job.steps);
            attend(job);
        }
        if (warpgroup_ == 0) namedBarrierSync(kTurnBarrier, kWorkers); // Takes the last turn that was passed on.
    }

private:
    static constexpr int kKeys = Feed::kKeys;
    static constexpr int kWorkers = 32 * Feed::kWorkerWarps;
    static constexpr int kClearedBarrier = 1, kTurnBarrier = 2; // And the one after it.

    static INFINI_INLINE int worker() { return threadIdx.x - kWarpgroupThreads; }

    // While the first tiles are on their way. The producer has no registers to spare for it.
    INFINI_INLINE void checkIndices() const {
        const Geometry &g = params_.geometry;
        const int warps = gridDim.x * Feed::kWorkerWarps, warp = blockIdx.x * Feed::kWorkerWarps + worker() / 32;
        const int team = max(warps / g.sequences, 1); // The warps that share a sequence.
        const int member = warp % team * 32 + worker() % 32;
#pragma unroll 1
        for (int index = warp / team; index < g.sequences; index += warps / team) {
            if (member == 0) g.checkSequence(params_.args, index);
            g.checkPages(params_.args, index, member, 32 * team);
        }
        __syncwarp();
    }

    INFINI_INLINE void attend(const Job &job) {
        const int firstRow = worker() / 32 * 16;
        RunningSoftmax<T> softmax(params_, job.tile, job.kvHead, firstRow, job.tile.sequence.keys);
        Accumulator sums[kValueDepth / 8] = {};
        feed_.queries.consumerWait(number_);
        if (job.steps > 0) {
            clearValuesFrom(uniform(job.tile.sequence.keys) - Feed::firstKeyOf(job, 0));
            accumulate(job, sums, softmax);
        } else {
            feed_.queries.release(number_);
        }
#pragma unroll
        for (int r = 0; r < 2; ++r) {
            const int row = firstRow + ownRow() + 8 * r;
            const OutputRow<T> out(params_, job.tile.sequence, job.kvHead, job.tile.firstRow + row, softmax.total(r));
            out.storeFromQuad(sums, r, row < job.tile.rows);
        }
    }

    // Values beyond the sequence may be NaN, which a weight of 0 would not remove.
    INFINI_INLINE void clearValuesFrom(int key) const {
        constexpr int kPacks = kValueDepth / kPackSize<T>;
        if (key >= kKeys) return;
        feed_.values.consumerWait(item_);
#pragma unroll 1
        for (int i = key * kPacks + worker(); i < kKeys * kPacks; i += kWorkers)
            *reinterpret_cast<Pack<T> *>(Feed::valuesAt(item_).packAt(i / kPacks, i % kPacks * kPackSize<T>)) = {};
        fenceAsyncProxy();
        namedBarrierSync(kClearedBarrier, kWorkers);
    }

    INFINI_INLINE void startScores(Accumulator (&scores)[kKeys / 8], unsigned item) const {
        const auto queries =
            SwizzledMatrix<Feed::kRows>{Feed::queriesAt(number_).packAt(64 * warpgroup_, 0)}.descriptors();
        const auto keys = Feed::keysAt(item).descriptors();
        wgmmaFence();
#pragma unroll
        for (int d = 0; d < kDepth; d += 16) {
            wgmmaSharedShared<T, kKeys>(scores, queries.at(0, d), keys.at(0, d), d > 0);
        }
        wgmmaCommit();
    }

    INFINI_INLINE void startSums(Accumulator (&sums)[kValueDepth / 8], Fragment (&weights)[kKeys / 16],
                                 unsigned item) const {
        constexpr int kColumns = kValueDepth % 128 == 0 ? 128 : 64;
        const auto values = Feed::valuesAt(item).descriptors();
        feed_.values.consumerWait(item);
        fenceOperands(sums);
        fenceOperands(weights);
        wgmmaFence();
#pragma unroll
        for (int key = 0; key < kKeys; key += 16) {
#pragma unroll
            for (int column = 0; column < kValueDepth; column += kColumns) {
                wgmmaRegisterShared<T, kColumns>(sums + column / 8, weights[key / 16], values.at(key, column));
            }
        }
        wgmmaCommit();
    }

    // Each step's scores are computed beside the previous step's sums.
    INFINI_INLINE void accumulate(const Job &job, Accumulator (&sums)[kValueDepth / 8], RunningSoftmax<T> &softmax) {
        Accumulator scores[kKeys / 8];
        Fragment weights[kKeys / 16];
        const auto weigh = [&](int firstKey, bool arePlain) {
            fenceOperands(scores);
            feed_.keys.release(item_);
            softmax.weigh(scores, firstKey, arePlain);
        };
        const auto roundWeights = [&] {
#pragma unroll
            for (int i = 0; i < kKeys / 16; ++i) weights[i] = fragmentOf<T>(scores[2 * i], scores[2 * i + 1]);
        };
        const auto awaitSums = [&] {
            wgmmaWait<0>();
            fenceOperands(sums);
            fenceOperands(weights);
            feed_.values.release(item_ - 1);
        };

        feed_.keys.consumerWait(item_);
        startScores(scores, item_);
        wgmmaWait<0>();
        weigh(Feed::firstKeyOf(job, 0), false);
        roundWeights();
        ++item_;
        const auto step = [&](int firstKey, bool arePlain) {
            feed_.keys.consumerWait(item_);
            namedBarrierSync(kTurnBarrier + warpgroup_, kWorkers);
            startScores(scores, item_);
            startSums(sums, weights, item_ - 1);
            namedBarrierArrive(kTurnBarrier + 1 - warpgroup_, kWorkers);
            wgmmaWait<1>();
            weigh(firstKey, arePlain);
            awaitSums();
            softmax.rescale(sums);
            roundWeights();
            ++item_;
        };
        // Two loops, since a branch in one would cost a second copy of the scores in registers.
        const int plainKeys = uniform(softmax.plainKeysOf(params_.geometry, job.tile, 64 * warpgroup_));
        int firstKey = Feed::firstKeyOf(job, 1);
#pragma unroll 1
        for (; firstKey >= 0 && firstKey + kKeys > plainKeys; firstKey -= kKeys) step(firstKey, false);
#pragma unroll 1
        for (; firstKey >= 0; firstKey -= kKeys) step(firstKey, true);
        feed_.queries.release(number_);
        startSums(sums, weights, item_ - 1);
        awaitSums();
    }

    const Params &params_;
    Feed &feed_;
    const int warpgroup_;
    unsigned number_ = 0, item_ = 0; // Of the job, and of the step.
};

// All four tensors are aligned.
template <class T, int kDepth, int kValueDepth>
__global__ __launch_bounds__(WarpgroupTiling::kThreads,
                             1) void prefillInWarpgroups(const __grid_constant__ CacheMaps maps,
                                                         const __grid_constant__ Params params,
                                                         const __grid_constant__ Schedule schedule) {
    __shared__ Feed<T, kDepth, kValueDepth> feed;
    if (threadIdx.x == 0) feed.reset();
    __syncthreads();
    awaitPreviousKernel();

    const int warpgroup = uniform(threadIdx.x / kWarpgroupThreads);
    if (warpgroup == 0) {
        releaseRegisters<40>();
        feed.run(params, maps, schedule);
    } else {
        claimRegisters<232>();
        Worker<T, kDepth, kValueDepth>(params, feed, warpgroup - 1).run();
    }
}

// Precedes it, if there are more jobs than blocks.
template <class = void> __global__ void openSchedule(const __grid_constant__ Schedule schedule) {
    awaitPreviousKernel();
    *schedule.taken = 0;
}

} // namespace infini::attention
