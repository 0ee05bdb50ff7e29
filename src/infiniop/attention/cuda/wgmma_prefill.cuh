// Warp-specialised prefill on sm_90. Each multiprocessor keeps one persistent block, whose producer loads the next work
// tile while the consumers finish the last. Two consumer warpgroups take 64 rows each and ping-pong on the tensor
// cores, so that the softmax of one runs beside the wgmmas of the other. The keys go from last to first, which leaves
// all masking to the first steps.
#pragma once

#include "infiniop/attention/cuda/epilogue.cuh"
#include "infiniop/attention/cuda/producer.cuh"

namespace infini::attention {

template <class T, int kHeadDim, int kValueDim, unsigned kMay> class Consumer {
public:
    using Producer = attention::Producer<T, kHeadDim, kValueDim, kMay>;

    INFINI_INLINE Consumer(const Params &params, Producer &producer, int warpgroup)
        : params_(params), producer_(producer), warpgroup_(warpgroup) {}

    INFINI_INLINE void run() {
        if (warpgroup_ == 1) namedBarrierArrive(kTurnBarrier, kConsumerThreads);
#pragma unroll 1
        for (;; ++number_) {
            WorkTile work = producer_.take(number_);
            if (uniform(work.tile.rows) == 0) break;
            work.steps = uniform(work.steps);
            if constexpr (kHasRanges) work.skipped = uniform(work.skipped);
            attend(work);
        }
        if (warpgroup_ == 0)
            namedBarrierSync(kTurnBarrier, kConsumerThreads); // Takes the last turn that was passed on.
    }

private:
    static constexpr int kKeys = Producer::kKeys;
    static constexpr bool kHasRanges = (kMay & (kWindow | kChunks)) != 0;
    static constexpr int kConsumerThreads = 32 * Producer::kConsumerWarps;
    static constexpr int kClearedBarrier = 1, kTurnBarrier = 2; // And the one after it.

    static INFINI_INLINE int consumerThread() { return threadIdx.x - kWarpgroupThreads; }

    INFINI_INLINE void attend(const WorkTile &work) {
        const int firstRow = consumerThread() / 32 * 16;
        OnlineSoftmax<T, kMay> softmax(params_, work.tile, work.kvHead, firstRow, work.tile.sequence.keys);
        Accumulator acc[kValueDim / 8] = {};
        producer_.queries.consumerWait(number_);
        if (work.steps > 0) {
            clearValues(item_, uniform(work.tile.sequence.keys) - Producer::firstKeyOf(work, 0), kKeys);
            mainloop(work, acc, softmax);
        } else {
            producer_.queries.release(number_);
        }
#pragma unroll
        for (int r = 0; r < 2; ++r) {
            const int row = firstRow + ownRow() + 8 * r;
            const OutputRow<T, kMay> out(params_, work.tile.sequence, work.kvHead, work.tile.firstRow + row,
                                         softmax.maximum[r], softmax.total(r),
                                         row < work.tile.rows && threadIdx.x % 4 == 0);
            out.storeFromQuad(acc, r, row < work.tile.rows);
        }
    }

    // Values that are not in use may be NaN, which a weight of 0 would not remove.
    INFINI_INLINE void clearValues(unsigned item, int first, int end) const {
        constexpr int kPacks = kValueDim / kPackSize<T>;
        if (first >= end) return;
        producer_.values.consumerWait(item);
#pragma unroll 1
        for (int i = first * kPacks + consumerThread(); i < end * kPacks; i += kConsumerThreads)
            *reinterpret_cast<Pack<T> *>(Producer::valuesAt(item).packAt(i / kPacks, i % kPacks * kPackSize<T>)) = {};
        fenceAsyncProxy();
        namedBarrierSync(kClearedBarrier, kConsumerThreads);
    }

    INFINI_INLINE void issueQK(Accumulator (&scores)[kKeys / 8], unsigned item) const {
        const auto queries =
            SwizzledMatrix<Producer::kRows>{Producer::queriesAt(number_).packAt(64 * warpgroup_, 0)}.descriptors();
        const auto keys = Producer::keysAt(item).descriptors();
        wgmmaFence();
#pragma unroll
        for (int d = 0; d < kHeadDim; d += 16) {
            wgmma<T, kKeys>(scores, queries.at(0, d), keys.at(0, d), d > 0);
        }
        wgmmaCommit();
    }

    INFINI_INLINE void issuePV(Accumulator (&acc)[kValueDim / 8], Fragment (&weights)[kKeys / 16],
                               unsigned item) const {
        constexpr int kColumns = kValueDim % 128 == 0 ? 128 : 64;
        const auto values = Producer::valuesAt(item).descriptors();
        producer_.values.consumerWait(item);
        fenceOperands(acc);
        fenceOperands(weights);
        wgmmaFence();
#pragma unroll
        for (int key = 0; key < kKeys; key += 16) {
#pragma unroll
            for (int column = 0; column < kValueDim; column += kColumns) {
                wgmma<T, kColumns, Major::kMN>(acc + column / 8, weights[key / 16], values.at(key, column));
            }
        }
        wgmmaCommit();
    }

    // Each step's Q K^T runs beside the previous step's P V.
    INFINI_INLINE void mainloop(const WorkTile &work, Accumulator (&acc)[kValueDim / 8],
                                OnlineSoftmax<T, kMay> &softmax) {
        Accumulator scores[kKeys / 8];
        Fragment weights[kKeys / 16];
        const auto weigh = [&](int firstKey, bool arePlain) {
            fenceOperands(scores);
            producer_.keys.release(item_);
            softmax.weigh(scores, firstKey, arePlain);
        };
        const auto roundWeights = [&] {
#pragma unroll
            for (int i = 0; i < kKeys / 16; ++i) weights[i] = fragmentOf<T>(scores[2 * i], scores[2 * i + 1]);
        };
        const auto waitForPV = [&] {
            wgmmaWait<0>();
            fenceOperands(acc);
            fenceOperands(weights);
            producer_.values.release(item_ - 1);
        };

        producer_.keys.consumerWait(item_);
        issueQK(scores, item_);
        wgmmaWait<0>();
        weigh(Producer::firstKeyOf(work, 0), false);
        roundWeights();
        ++item_;
        const auto step = [&](int firstKey, bool arePlain) {
            producer_.keys.consumerWait(item_);
            namedBarrierSync(kTurnBarrier + warpgroup_, kConsumerThreads);
            issueQK(scores, item_);
            issuePV(acc, weights, item_ - 1);
            namedBarrierArrive(kTurnBarrier + 1 - warpgroup_, kConsumerThreads);
            wgmmaWait<1>();
            weigh(firstKey, arePlain);
            waitForPV();
            softmax.rescale(acc);
            roundWeights();
            ++item_;
        };
        // Two loops, since a branch in one would cost a second copy of the scores in registers.
        const KeyRange plainKeys = softmax.plainKeysOf(params_.geometry, work.tile, 64 * warpgroup_, 64);
        const int lowest = Producer::skippedOf(work) * kKeys;
        const int firstPlain = kHasRanges ? max(uniform(plainKeys.first), lowest) : 0,
                  endPlain = uniform(plainKeys.end);
        int firstKey = Producer::firstKeyOf(work, 1);
        do { // A window's first keys need a mask again.
#pragma unroll 1
            for (; firstKey >= lowest && (firstKey + kKeys > endPlain || firstKey < firstPlain); firstKey -= kKeys)
                step(firstKey, false);
#pragma unroll 1
            for (; firstKey >= firstPlain; firstKey -= kKeys) step(firstKey, true);
        } while (kHasRanges && firstKey >= lowest);
        producer_.queries.release(number_);
        if constexpr (kHasRanges)
            clearValues(item_ - 1, 0, uniform(params_.geometry.rangeOf<kMay>(work.tile.sequence, 0).first) - lowest);
        issuePV(acc, weights, item_ - 1);
        waitForPV();
    }

    const Params &params_;
    Producer &producer_;
    const int warpgroup_;
    unsigned number_ = 0, item_ = 0; // Of the work tile, and of the step.
};

// By `blocks` blocks that do nothing else: neither the producer nor the consumers have registers to spare for it.
template <unsigned kMay> INFINI_INLINE void checkIndices(const Params &params, int block, int blocks) {
    const Geometry &g = params.geometry;
    const int warps = blocks * (blockDim.x / 32), warp = block * (blockDim.x / 32) + threadIdx.x / 32;
    const int team = max(warps / g.sequences, 1); // The warps that share a sequence.
    const int member = warp % team * 32 + threadIdx.x % 32;
#pragma unroll 1
    for (int index = warp / team; index < g.sequences; index += warps / team) {
        if (member == 0) g.checkSequence<kMay>(params.args, index);
        g.checkPages<kMay>(params.args, index, member, 32 * team);
    }
}

// All four tensors are aligned. Blocks beyond the work tiles check the indices.
template <class T, int kHeadDim, int kValueDim, unsigned kMay>
__global__ __launch_bounds__(WgmmaTiling::kThreads,
                             1) void wgmmaPrefill(const __grid_constant__ KvTensorMaps maps,
                                                  const __grid_constant__ Params params,
                                                  const __grid_constant__ TileSchedule schedule) {
    __shared__ Producer<T, kHeadDim, kValueDim, kMay> producer;
    if (threadIdx.x == 0) producer.reset();
    __syncthreads();
    awaitPreviousKernel();
    if (blockIdx.x >= schedule.workTiles)
        return checkIndices<kMay>(params, blockIdx.x - schedule.workTiles, gridDim.x - schedule.workTiles);

    const int warpgroup = uniform(threadIdx.x / kWarpgroupThreads);
    if (warpgroup == 0) {
        releaseRegisters<40>();
        producer.run(params, maps, schedule);
    } else {
        claimRegisters<232>();
        Consumer<T, kHeadDim, kValueDim, kMay>(params, producer, warpgroup - 1).run();
    }
}

// Precedes it, if the work tiles leave no multiprocessor idle.
template <unsigned kMay>
__global__ void prepare(const __grid_constant__ Params params, const __grid_constant__ TileSchedule schedule) {
    awaitPreviousKernel();
    if (blockIdx.x + threadIdx.x == 0) *schedule.taken = 0;
    checkIndices<kMay>(params, blockIdx.x, gridDim.x);
}

} // namespace infini::attention
