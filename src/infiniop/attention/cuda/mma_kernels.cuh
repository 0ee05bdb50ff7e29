// The mma.sync attention kernels, for every architecture, dtype and head dimension.
#pragma once

#include "infiniop/attention/cuda/mma_mainloop.cuh"

namespace infini::attention {

// The first warp of each block checks some of the lengths and offsets. Pages are checked where they are looked up.
template <unsigned kMay> INFINI_INLINE void checkSequences(const Params &params) {
    if (threadIdx.x >= 32) return;
#pragma unroll 1
    for (I64 index = I64(blockIdx.x) * 32 + threadIdx.x; index < params.geometry.sequences;
         index += I64(gridDim.x) * 32)
        params.geometry.checkSequence<kMay>(params.args, int(index));
}

// A block for each tile of rows and each KV head.
template <class Mainloop>
__global__ __launch_bounds__(Mainloop::kThreads) void prefill(const __grid_constant__ Params params) {
    const Geometry &g = params.geometry;
    const unsigned tiles = gridDim.x / g.kvHeads;
    awaitPreviousKernel();
    checkSequences<Mainloop::kMay>(params);
    const RowTile tile = RowTiles{Mainloop::kRows}.at<Mainloop::kMay>(g, params.args, blockIdx.x % tiles);
    if (tile.rows == 0) return;
    const KeyRange keys = g.rangeOf<Mainloop::kMay>(tile);
    Mainloop(params, tile, blockIdx.x / tiles, keys.first, keys.end).attend(nullptr);
}

// The partials of the rows of a sequence that a split has only a part of: it has at most two such.
template <int kFloats>
INFINI_INLINE float *partialsOf(const Params &params, int split, SplitRange range, int kvHead, int row) {
    const Geometry &g = params.geometry;
    return params.partials +
           ((I64(2 * split + (split == range.first)) * g.kvHeads + kvHead) * g.queries * g.group + row) * kFloats;
}

// Split-KV (flash-decoding), for sequences of few rows. The KV tiles of all sequences are laid end to end and split
// evenly, as in stream-K, so the GPU is evenly busy whatever the lengths are. There is a block for each split, KV head
// and tile of rows.
template <class Mainloop>
__global__ __launch_bounds__(Mainloop::kThreads) void decode(const __grid_constant__ Params params) {
    constexpr unsigned kMay = Mainloop::kMay;
    constexpr int kIdleSteps = 1; // After each sequence, for the time that it takes to start the next.
    const Geometry &g = params.geometry;
    const int lane = threadIdx.x % 32;
    const unsigned blocksPerSplit = gridDim.x / params.splits;
    const int split = blockIdx.x / blocksPerSplit;
    const int kvHead = blockIdx.x % blocksPerSplit % g.kvHeads;
    const int firstRow = blockIdx.x % blocksPerSplit / g.kvHeads * Mainloop::kRows;
    const auto firstInUse = [&](const Sequence &sequence) { return g.rangeOf<kMay>(sequence, 0).first; };
    const auto stepsFor = [&](const Sequence &sequence) {
        return max((sequence.keys - firstInUse(sequence) + Mainloop::kKeys - 1) / Mainloop::kKeys, 1);
    };
    const auto sequenceAt = [&](int index) {
        return Sequence{index, 0, g.queries, g.keysOf<kMay>(params.args, index)};
    };
    const auto costOf = [&](int index) {
        return index < g.sequences ? I64(stepsFor(sequenceAt(index)) + kIdleSteps) : 0;
    };
    awaitPreviousKernel();

    checkSequences<kMay>(params);
    I64 total = 0;
    for (int index = lane; index < g.sequences; index += 32) total += costOf(index);
    total = reduceLanes<32>(total, Plus());
    const I64 size = (total + params.splits - 1) / params.splits;
    const I64 begin = split * size;
    const I64 end = min(begin + size, total);
    if (begin >= end) return;

    // Finds the sequence in which the split begins, and the step at which that sequence does.
    int index = 0;
    I64 start = 0;
    for (int passed = 32; passed == 32; index += passed) {
        const I64 reached = start + runningSumOfLanes(costOf(index + lane));
        passed = __popc(__ballot_sync(~0U, reached <= begin));
        if (passed > 0) start = __shfl_sync(~0U, reached, passed - 1);
    }

    for (int steps; start < end; ++index, start += steps + kIdleSteps) {
        const Sequence sequence = sequenceAt(index);
        steps = stepsFor(sequence);
        const SplitRange range{int(start / size), int((start + steps - 1) / size)};
        if (split > range.last) continue;
        if (split == range.first && blockIdx.x % blocksPerSplit + threadIdx.x == 0) params.splitRanges[index] = range;
        const RowTile tile{sequence, firstRow, min(g.queries * g.group - firstRow, Mainloop::kRows)};
        const int firstKey = firstInUse(sequence) + int(max(begin - start, I64(0))) * Mainloop::kKeys;
        const int endKey = int(min(firstInUse(sequence) + (end - start) * Mainloop::kKeys, I64(sequence.keys)));
        Mainloop(params, tile, kvHead, firstKey, endKey)
            .attend(range.first == range.last
                        ? nullptr
                        : partialsOf<Mainloop::kPartialFloats>(params, split, range, kvHead, firstRow));
    }
}

// Follows decode, with a block for each row of each sequence and KV head.
template <class T, int kValueDim, unsigned kMay>
__global__ __launch_bounds__(kCombineThreads) void combineSplits(const __grid_constant__ Params params) {
    using Columns = PartialColumns<kValueDim>;
    constexpr int kFloats = partialFloats(kValueDim);
    constexpr int kTeams = kCombineThreads / Columns::kPerRow;
    __shared__ __align__(kPackBytes) float ofTeams[kTeams][kFloats];
    const Geometry &g = params.geometry;
    const int rows = g.queries * g.group;
    const int row = blockIdx.x % rows;
    const int kvHead = blockIdx.x / rows % g.kvHeads;
    const int index = blockIdx.x / rows / g.kvHeads;
    const int team = threadIdx.x / Columns::kPerRow;
    awaitPreviousKernel();

    const SplitRange range = params.splitRanges[index];
    if (range.first == range.last) return;
    Columns columns(threadIdx.x % Columns::kPerRow);
    if (team < kTeams) {
#pragma unroll 4
        for (int split = range.first + team; split <= range.last; split += kTeams)
            columns.absorb(partialsOf<kFloats>(params, split, range, kvHead, row));
        columns.store(ofTeams[team]);
    }
    __syncthreads();
    if (team > 0) return;
#pragma unroll
    for (int other = 1; other < kTeams; ++other) columns.absorb(ofTeams[other]);
    columns.template storeOutput<T, kMay>(params, {index}, kvHead, row);
}

} // namespace infini::attention
