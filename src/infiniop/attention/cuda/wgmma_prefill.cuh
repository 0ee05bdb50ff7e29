// Warp-specialised prefill on sm_90. Each multiprocessor keeps one persistent block, whose producer loads the next work
// tile while the consumers finish the last. Two consumer warpgroups take 64 rows each and ping-pong on the tensor
// cores, so that the softmax of one runs beside the wgmmas of the other. The keys go from last to first, which leaves
// all masking to the first steps.
#pragma once

#include "infiniop/attention/cuda/epilogue.cuh"
#include "infiniop/attention/cuda/f8_expander.cuh"

namespace infini::attention {

template <class T, int kHeadDim, int kValueDim, unsigned kMay> class Consumer {
public:
    using Producer = attention::Producer<T, kHeadDim, kValueDim, kMay>;

    INFINI_INLINE Consumer(const Params &params, const TileSchedule &schedule, Producer &producer, int warpgroup)
        : params_(params), schedule_(schedule), producer_(producer), warpgroup_(warpgroup) {}

    INFINI_INLINE void run() {
        if (warpgroup_ == 1) namedBarrierArrive(kTurnBarrier, kConsumerThreads);
#pragma unroll 1
        for (;; ++number_) {
            WorkTile work = producer_.take(number_);
            if (uniform(work.tile.rows) == 0) break;
            work.steps = uniform(work.steps);
            work.skipped = uniform(work.skipped);
            warpgroup_ == 1 && !isShared(work) ? standBy(work) : attend(work);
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

    // Whether both warpgroups have rows.
    static INFINI_INLINE bool isShared(const WorkTile &work) { return uniform(work.tile.rows) > 64; }

    // Hands each stage back at once, which leaves the tensor cores to the other warpgroup.
    INFINI_INLINE void standBy(const WorkTile &work) {
        const auto pass = [](auto &pipeline, unsigned item) {
            pipeline.consumerWait(item);
            __syncwarp();
            pipeline.release(item);
        };
        pass(producer_.queries, number_);
        if (work.steps > 0) clearLastValues(work);
#pragma unroll 1
        for (int left = work.steps; left > 0; --left, ++item_) {
            pass(producer_.keys, item_);
            if (left == 1) clearFirstValues(work, item_);
            pass(producer_.values, item_);
        }
    }

    INFINI_INLINE void attend(const WorkTile &work) {
        const int firstRow = consumerThread() / 32 * 16;
        OnlineSoftmax<T, kMay> softmax(params_, work.tile, work.kvHead, firstRow, work.tile.sequence.keys);
        Accumulator acc[kValueDim / 8] = {};
        producer_.queries.consumerWait(number_);
        if (work.steps > 0) {
            clearLastValues(work);
            mainloop(work, acc, softmax);
        } else {
            producer_.queries.release(number_);
        }
        epilogue(producer_.recall(number_), acc, softmax);
    }

    INFINI_INLINE void epilogue(const WorkTile work, Accumulator (&acc)[kValueDim / 8],
                                const OnlineSoftmax<T, kMay> &softmax) const {
        const int warp = consumerThread() / 32, firstRow = warp * 16;
        const float totals[] = {softmax.total(0), softmax.total(1)};
        if (work.splits > 1) {
#pragma unroll
            for (int r = 0; r < 2; ++r) {
                const int row = firstRow + ownRow() + 8 * r;
                if (row >= work.tile.rows) continue;
                float *partial = partialOf<kValueDim>(schedule_, work.index, row);
                storePartialColumns(partial, acc, r);
                if (ownColumn() == 0)
                    *reinterpret_cast<float2 *>(partial + kValueDim) = {softmax.maximum[r], totals[r]};
            }
            return;
        }
        float factors[2];
#pragma unroll
        for (int r = 0; r < 2; ++r) {
            const int row = firstRow + ownRow() + 8 * r;
            const OutputRow<T, kMay> out(params_, work.tile.sequence, work.kvHead, work.tile.firstRow + row,
                                         softmax.maximum[r], totals[r], row < work.tile.rows && threadIdx.x % 4 == 0);
            factors[r] = out.factor();
            if constexpr (Producer::kHasF8Cache) out.storeFromQuad(acc, r, row < work.tile.rows);
        }
        if constexpr (!Producer::kHasF8Cache)
            storeThroughShared<T>(params_, work.tile, work.kvHead, firstRow, acc, factors, Producer::resultsOf(warp));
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

    INFINI_INLINE void clearLastValues(const WorkTile &work) const {
        clearValues(item_, uniform(work.tile.sequence.keys) - Producer::firstKeyOf(work, 0), kKeys);
    }
    INFINI_INLINE void clearFirstValues(const WorkTile &work, unsigned item) const {
        if constexpr (kHasRanges)
            clearValues(item, 0,
                        uniform(params_.geometry.rangeOf<kMay>(work.tile.sequence, 0).first) - work.skipped * kKeys);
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
        // The exponentials of so many accumulators run beside P V. The others hide the rescaling and the rounding.
        constexpr int kEarly = 1;
        const auto takeScores = [&] {
            fenceOperands(scores);
            producer_.keys.release(item_);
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
        takeScores();
        softmax.weigh(scores, Producer::firstKeyOf(work, 0), false);
        roundWeights();
        ++item_;
        const bool takesTurns = isShared(work);
        const auto step = [&](int firstKey, bool arePlain) {
            producer_.keys.consumerWait(item_);
            if (takesTurns) namedBarrierSync(kTurnBarrier + warpgroup_, kConsumerThreads);
            issueQK(scores, item_);
            issuePV(acc, weights, item_ - 1);
            if (takesTurns) namedBarrierArrive(kTurnBarrier + 1 - warpgroup_, kConsumerThreads);
            wgmmaWait<1>();
            takeScores();
            softmax.findMaxima(scores, firstKey, arePlain);
            softmax.template exponentiate<0, kEarly>(scores);
            // This returns at once, but its branch keeps ptxas from waiting for P V any sooner.
            fenceOperands(scores);
            producer_.values.consumerWait(item_ - 1);
            waitForPV();
            softmax.rescale(acc);
            softmax.template exponentiate<kEarly, kKeys / 8>(scores);
            roundWeights();
            ++item_;
        };
        // Two loops, since a branch in one would cost a second copy of the scores in registers.
        const KeyRange plainKeys = softmax.plainKeysOf(params_.geometry, work.tile, 64 * warpgroup_, 64);
        const int lowest = work.skipped * kKeys;
        const int firstPlain = kHasRanges ? max(uniform(plainKeys.first), lowest) : lowest,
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
        clearFirstValues(work, item_ - 1);
        issuePV(acc, weights, item_ - 1);
        waitForPV();
    }

    const Params &params_;
    const TileSchedule &schedule_;
    Producer &producer_;
    const int warpgroup_;
    unsigned number_ = 0, item_ = 0; // Of the work tile, and of the step.
};

// All four tensors are aligned.
template <class T, int kHeadDim, int kValueDim, unsigned kMay>
__global__ __launch_bounds__((kMay & kF8Cache) != 0 ? 512 : 384,
                             1) void wgmmaPrefill(const __grid_constant__ KvTensorMaps maps,
                                                  const __grid_constant__ Params params,
                                                  const __grid_constant__ TileSchedule schedule) {
    constexpr bool kHasF8Cache = (kMay & kF8Cache) != 0;
    constexpr int kSpare = kHeadDim + kValueDim <= 256 && (kMay & kPerScore) == 0 ? 56 : 40; // Registers
    __shared__ Producer<T, kHeadDim, kValueDim, kMay> producer;
    if (threadIdx.x == 0) producer.reset();
    __syncthreads();
    if (threadIdx.x / 32 == 4) prefetchIndices(params);
    awaitPreviousKernel();
    if (!schedule.isNeeded()) return;

    const int warpgroup = uniform(threadIdx.x / kWarpgroupThreads);
    if (warpgroup == 0) {
        releaseRegisters<kHasF8Cache ? 40 : kSpare>();
        producer.run(params, maps, schedule);
    } else if (kHasF8Cache && warpgroup == 3) {
        releaseRegisters<40>();
        if constexpr (kHasF8Cache) expandTiles(producer);
    } else {
        claimRegisters<kHasF8Cache ? 216 : (504 - kSpare) / 2>();
        Consumer<T, kHeadDim, kValueDim, kMay>(params, schedule, producer, warpgroup - 1).run();
    }
}

} // namespace infini::attention
