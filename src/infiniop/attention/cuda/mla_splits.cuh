// Splits MLA's work evenly among persistent blocks, for any lengths and numbers of queries.
#pragma once

#include "infiniop/attention/cuda/mla_params.h"
#include "infiniop/attention/cuda/softmax.cuh"

namespace infini::attention {

// Even work without keys takes a step, in which all are masked.
template <int kKeys> INFINI_INLINE int stepsOf(int keys) { return max((keys + kKeys - 1) / kKeys, 1); }

INFINI_INLINE int partialIndexOf(const MlaWork &work) { return 2 * blockIdx.x + (work.firstKey == 0); }

// A sequence takes one *pass* over its keys for each team's worth of rows. The steps of all passes are laid end to end
// and split evenly, as in stream-K. It lives in shared memory, and leaves the registers to the main loop.
template <int kRows, int kKeys, int kThreads> class MlaScheduler {
public:
    // By the whole block, before a barrier. Each thread counts the steps of some neighbouring sequences.
    INFINI_INLINE void start(const Params &params, const MlaSchedule &schedule) {
        const Geometry &g = params.geometry;
        const int each = (g.sequences + kThreads - 1) / kThreads, first = threadIdx.x * each;
        const int warp = threadIdx.x / 32, warps = min(kWarps, (g.sequences + 31) / 32);
        Count own{};
        Sequence sequence;
#pragma unroll 1
        for (int index = min(first + each, g.sequences) - 1; index >= first; --index) {
            sequence = g.sequenceAt(params.args, index);
            const int passes = passesOf(params, schedule, sequence), cost = stepsOf<kKeys>(sequence.keys) + kIdleSteps;
            own.add({I64(passes) * cost, passes, passes > 0 ? cost : 0});
        }
        const int split = blockIdx.x / schedule.team;
        I64 before = 0;
        if (warp < warps) {
            const Count inWarp{runningSumOfLanes(own.steps), __reduce_add_sync(~0U, own.passes),
                               __reduce_max_sync(~0U, own.longest)};
            before = inWarp.steps - own.steps;
            if (threadIdx.x % 32 == 31) ofWarps_[warp] = inWarp;
        }
        if (threadIdx.x >= kThreads - 2) {
            schedule.shares[2 * blockIdx.x + threadIdx.x % 2].tile.rows = 0;
            if (threadIdx.x % 2 == 0) position_ = end_ = 0, split_ = split;
        }
        __syncthreads();
        if (own.steps == 0) return;

        Count all{};
#pragma unroll 1
        for (int other = 0; other < warps; ++other) {
            before += other == warp ? all.steps : 0;
            all.add(ofWarps_[other]);
        }
        const I64 size = sizeFor(all, schedule), begin = split * size / kWhole;
        if (begin < before || begin >= before + own.steps) return;
        size_ = size, sequence_ = sequence, start_ = before;
        position_ = begin, end_ = min((split + 1) * size / kWhole, all.steps);
    }

    // By one thread. The work has no rows when all is done.
    INFINI_INLINE MlaWork next(const Params &params, const MlaSchedule &schedule) {
        const Geometry &g = params.geometry;
#pragma unroll 1
        while (position_ < end_) {
            const int passes = passesOf(params, schedule, sequence_), steps = stepsOf<kKeys>(sequence_.keys);
            const int cost = steps + kIdleSteps;
            if (__builtin_expect(position_ >= start_ + I64(passes) * cost, false)) {
                start_ += I64(passes) * cost, sequence_ = g.sequenceAt(params.args, sequence_.index + 1);
                continue;
            }
            const int pass = __builtin_expect(passes == 1, true) ? 0 : int((position_ - start_) / cost);
            const I64 start = start_ + I64(pass) * cost;
            const int first = int(position_ - start), end = int(min(end_ - start, I64(steps)));
            position_ = start + cost;
            // Causal passes are shorter than they count, so early and late rows take turns.
            const int turn = pass % 2 == 0 ? pass / 2 : passes - 1 - pass / 2;
            const int firstRow = (turn * schedule.team + member(schedule)) * kRows;
            const RowTile tile{sequence_, firstRow, min(sequence_.queries * g.group - firstRow, kRows)};
            if (tile.rows > 0 && first < end)
                return {tile, first * kKeys, min(end * kKeys, g.visibleTo(tile)), end - first < steps, start};
        }
        return {};
    }

    // The block's place in its team.
    INFINI_INLINE int member(const MlaSchedule &schedule) const { return blockIdx.x - split_ * schedule.team; }

    // By any one thread, for each work.
    INFINI_INLINE void recordShare(const MlaSchedule &schedule, const MlaWork &work) const {
        if (!work.isPartial) return;
        const int first = splitAt(work.firstStep);
        const int last = splitAt(work.firstStep + stepsOf<kKeys>(work.tile.sequence.keys) - 1);
        schedule.shares[partialIndexOf(work)] = {work.tile, last - first + 1, split_ - first};
    }

private:
    static constexpr int kWarps = kThreads / 32;
    static constexpr int kIdleSteps = 2;   // After each pass, for the time that it takes to start the next.
    static constexpr I64 kWhole = 1 << 10; // The size of a split is in such parts of a step.

    struct Count {
        I64 steps;
        int passes, longest;

        INFINI_INLINE void add(const Count &more) {
            steps += more.steps, passes += more.passes, longest = max(longest, more.longest);
        }
    };

    INFINI_INLINE int splitAt(I64 step) const { return int(((step + 1) * kWhole - 1) / size_); }

    static INFINI_INLINE int passesOf(const Params &params, const MlaSchedule &schedule, const Sequence &sequence) {
        const int tiles = unsigned(sequence.queries * params.geometry.group + kRows - 1) / kRows;
        return tiles <= schedule.team ? min(tiles, 1) : (tiles + schedule.team - 1) / schedule.team;
    }

    // Partial results cost as much as some steps. So if the lengths are equal, it can pay to leave a few splits idle
    // for the others to end where passes do. No split is empty but the last ones.
    static INFINI_INLINE I64 sizeFor(const Count &all, const MlaSchedule &schedule) {
        // With little work, the merge of all splits would take longer than they save.
        const float work = float(all.steps) * schedule.mergeSteps, fewest = floorf(work * rsqrtf(work));
        const int splits =
            fewest > 1 ? int(fminf(ceilf(__fdividef(float(all.steps), fewest)), schedule.splits)) : schedule.splits;
        I64 steps = all.steps;
        int sharers = splits;
        if (I64(all.passes) * all.longest == all.steps) {
            const bool few = all.passes <= splits;
            const int quotient = unsigned(few ? splits : all.passes + splits - 1) / unsigned(few ? all.passes : splits);
            const I64 rounded = I64(few ? 1 : quotient) * all.longest;
            const int parts = few ? quotient : 1;
            if (rounded * splits <= (all.steps + schedule.slack * splits) * parts) steps = rounded, sharers = parts;
        }
        return max((steps * kWhole + sharers - 1) / sharers, kWhole);
    }

    Count ofWarps_[kWarps];
    I64 size_;
    I64 position_, end_; // The block's remaining steps
    int split_;
    Sequence sequence_; // One that starts no later than they do,
    I64 start_;         // and the step at which it does.
};

} // namespace infini::attention
