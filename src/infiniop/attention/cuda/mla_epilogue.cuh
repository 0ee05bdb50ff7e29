// Stores the results of MLA's blocks, and merges those that are partial.
#pragma once

#include "infiniop/attention/cuda/epilogue.cuh"
#include "infiniop/attention/cuda/mla_splits.cuh"

namespace infini::attention {

// Stores a warp's 16 rows of some columns, in out or as partials. All lanes take part.
template <class T, unsigned kMay, bool kAligned, int kCount>
INFINI_INLINE void storeMlaRows(const Params &params, const MlaSchedule &schedule, const MlaWork &work, int firstRow,
                                int firstColumn, const Accumulator (&acc)[kCount], const float (&maximum)[2],
                                const float (&total)[2]) {
    const int rows = work.tile.rows - firstRow;
    if (work.isPartial) {
        MlaPartial *partials =
            schedule.partials + (partialIndexOf(work) * schedule.partialsEach + firstRow / MlaPartial::kRows);
#pragma unroll
        for (int r = 0; r < 2; ++r) {
            if (8 * r >= rows) return;
#pragma unroll
            for (int i = 0; i < kCount; i += 2) {
                storeAligned(Pack<float>::from([&](int j) { return acc[i + j / 2][2 * r + j % 2]; }),
                             partials[r].sums[firstColumn / 16 + i / 2][threadIdx.x % 32].left);
            }
            if (firstColumn + ownColumn() == 0) partials[r].weights[ownRow()] = {maximum[r], total[r]};
        }
        return;
    }
#pragma unroll
    for (int r = 0; r < 2; ++r) {
        if (8 * r >= rows) return;
        const int row = ownRow() + 8 * r, column = firstColumn + ownColumn();
        const OutputRow<T, kMay> out(params, work.tile.sequence, 0, work.tile.firstRow + firstRow + row, maximum[r],
                                     total[r], row < rows && column == 0);
        if constexpr (kAligned) {
            out.storeFromQuad(acc, r, row < rows, firstColumn);
        } else if (row < rows) {
#pragma unroll
            for (int i = 0; i < kCount; ++i) out.storePair(column + 8 * i, acc[i][2 * r], acc[i][2 * r + 1]);
        }
    }
}

// Each lane has the loads of kStrips strips of up to kEach partials in flight, and as many lanes as it takes share
// those strips.
template <class T, unsigned kMay, int kEach, int kStrips>
INFINI_INLINE void mergePartials(const Params &params, const MlaSchedule &schedule, const MlaShare &share) {
    constexpr unsigned kPerPartial = MlaPartial::kStrips / kStrips * 32;
    const int shift = __clz((share.sharers - 1) / kEach) - 27; // Lanes with other sums, as a power of two
    const int lane = threadIdx.x % 32, firstRank = lane >> shift, sharingLanes = 32 >> shift;
    const int step = 2 * schedule.team * schedule.partialsEach; // From rank to rank
    const int start = 2 * blockIdx.x * schedule.partialsEach - share.rank * step;
    const unsigned end = (share.tile.rows + MlaPartial::kRows - 1) / MlaPartial::kRows * kPerPartial;
#pragma unroll 1
    for (unsigned first = (threadIdx.x / 32 * share.sharers + share.rank) << shift; first < end;
         first += MlaSchedule::kMergeThreads / 32 * share.sharers << shift) {
        const unsigned at = first + (lane & (1 << shift) - 1), strip = at % kPerPartial / 32 * kStrips;
        const auto exists = [&](int i) { return firstRank + i * sharingLanes < share.sharers; };
        Pack<float> sums[kEach][kStrips];
        MlaPartial::Weights weights[kEach];
#pragma unroll
        for (int i = 0; i < kEach; ++i) { // Those that do not exist read the last one, and ignore it.
            const int ofRank0 = start + at / kPerPartial, last = ofRank0 + (share.sharers - 1) * step;
            const int index = min(ofRank0 + (firstRank + i * sharingLanes) * step, last);
            const MlaPartial &partial =
                schedule.partials[i == 0 && firstRank == 0 ? index + schedule.partialsEach : index];
#pragma unroll
            for (int j = 0; j < kStrips; ++j) sums[i][j] = loadAligned(partial.sums[strip + j][at % 32].left);
            weights[i] = partial.weights[at % 32 / 4];
        }
        float maximum = kNoMaximum, total = 0, acc[4 * kStrips] = {};
#pragma unroll
        for (int i = 0; i < kEach; ++i) maximum = fmaxf(maximum, weights[i].maximum);
        for (int distance = 1 << shift; distance < 32; distance *= 2)
            maximum = fmaxf(maximum, __shfl_xor_sync(~0U, maximum, distance));
#pragma unroll
        for (int i = 0; i < kEach; ++i) {
            const float decay = quickExp2(weights[i].maximum - maximum);
            total = exists(i) ? fmaf(weights[i].total, decay, total) : total;
#pragma unroll
            for (int j = 0; j < 4 * kStrips; ++j)
                acc[j] = exists(i) ? fmaf(sums[i][j / 4][j % 4], decay, acc[j]) : acc[j];
        }
#pragma unroll 1
        for (int distance = 1 << shift; distance < 32; distance *= 2) {
            total += __shfl_xor_sync(~0U, total, distance);
#pragma unroll
            for (float &sum : acc) sum += __shfl_xor_sync(~0U, sum, distance);
        }
        const int row = at / kPerPartial * MlaPartial::kRows + at % 32 / 4, column = 16 * strip + at % 4 * 2;
        if (firstRank > 0 || row >= share.tile.rows) continue;
        const OutputRow<T, kMay> out(params, share.tile.sequence, 0, share.tile.firstRow + row, maximum, total,
                                     column == 0);
#pragma unroll
        for (int j = 0; j < 2 * kStrips; ++j) out.storePair(column + 8 * j, acc[2 * j], acc[2 * j + 1]);
    }
}

// Has the grid of the kernel before it. The blocks that shared some rows share their merging too, so each reads about
// as much as it wrote.
template <class T, unsigned kMay>
__global__ __launch_bounds__(MlaSchedule::kMergeThreads,
                             1) void mergeMlaSplits(const __grid_constant__ Params params,
                                                    const __grid_constant__ MlaSchedule schedule) {
    awaitPreviousKernel();
#pragma unroll 1
    for (int i = 0; i < 2; ++i) {
        const MlaShare share = schedule.shares[2 * blockIdx.x + i];
        if (share.tile.rows == 0) continue;
        if (share.sharers <= 16) {
            mergePartials<T, kMay, 4, 4>(params, schedule, share);
        } else {
            mergePartials<T, kMay, MlaSchedule::kMostSplits / 16, 1>(params, schedule, share);
        }
    }
}

} // namespace infini::attention
