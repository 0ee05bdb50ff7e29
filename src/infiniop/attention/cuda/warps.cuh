// The attention kernels for every architecture, dtype and head size.
#pragma once

#include "infiniop/attention/cuda/block.cuh"

namespace infini::attention {

// The first warp of each block takes a share of the lengths and offsets. Pages are checked where they are looked up.
INFINI_INLINE void checkSequences(const Params &params) {
    if (threadIdx.x >= 32) return;
#pragma unroll 1
    for (I64 index = I64(blockIdx.x) * 32 + threadIdx.x; index < params.geometry.sequences;
         index += I64(gridDim.x) * 32)
        params.geometry.checkSequence(params.args, int(index));
}

// A block for each tile of rows and each KV head.
template <class Block>
__global__ __launch_bounds__(Block::kThreads) void prefill(const __grid_constant__ Params params) {
    const Geometry &g = params.geometry;
    const unsigned tiles = gridDim.x / g.kvHeads;
    awaitPreviousKernel();
    checkSequences(params);
    const Tile tile = Tiles{Block::kRows}.at(g, params.args, blockIdx.x % tiles);
    if (tile.rows == 0) return;
    Block(params, tile, blockIdx.x / tiles, 0, g.visibleTo(tile)).attend(nullptr);
}

// The partials of the rows of a sequence that a share has only a part of: it has at most two such.
template <int kFloats>
INFINI_INLINE float *partialsOf(const Params &params, int share, Span span, int kvHead, int row) {
    const Geometry &g = params.geometry;
    return params.partials +
           ((I64(2 * share + (share == span.first)) * g.kvHeads + kvHead) * g.queries * g.group + row) * kFloats;
}

// For sequences of few rows. The steps through all sequences' keys are laid end to end and cut into equal shares, so
// the GPU is evenly busy whatever the lengths are. There is a block for each share, KV head and tile of rows.
template <class Block>
__global__ __launch_bounds__(Block::kThreads) void decode(const __grid_constant__ Params params) {
    constexpr int kIdleSteps = 1; // After each sequence, for the time that it takes to start the next.
    const Geometry &g = params.geometry;
    const int lane = threadIdx.x % 32;
    const unsigned blocksPerShare = gridDim.x / params.shares;
    const int share = blockIdx.x / blocksPerShare;
    const int kvHead = blockIdx.x % blocksPerShare % g.kvHeads;
    const int firstRow = blockIdx.x % blocksPerShare / g.kvHeads * Block::kRows;
    const auto stepsFor = [](int keys) { return max((keys + Block::kKeys - 1) / Block::kKeys, 1); };
    const auto costOf = [&](int index) {
        return index < g.sequences ? I64(stepsFor(g.keysOf(params.args, index)) + kIdleSteps) : 0;
    };
    awaitPreviousKernel();

    checkSequences(params);
    I64 total = 0;
    for (int index = lane; index < g.sequences; index += 32) total += costOf(index);
    total = reduceLanes<32>(total, Plus());
    const I64 size = (total + params.shares - 1) / params.shares;
    const I64 begin = share * size;
    const I64 end = min(begin + size, total);
    if (begin >= end) return;

    // Finds the sequence in which the share begins, and the step at which that sequence does.
    int index = 0;
    I64 start = 0;
    for (int passed = 32; passed == 32; index += passed) {
        const I64 reached = start + runningSumOfLanes(costOf(index + lane));
        passed = __popc(__ballot_sync(~0U, reached <= begin));
        if (passed > 0) start = __shfl_sync(~0U, reached, passed - 1);
    }

    for (int steps; start < end; ++index, start += steps + kIdleSteps) {
        const Sequence sequence = g.sequenceAt(params.args, index);
        steps = stepsFor(sequence.keys);
        const Span span{int(start / size), int((start + steps - 1) / size)};
        if (share > span.last) continue;
        if (share == span.first && blockIdx.x % blocksPerShare + threadIdx.x == 0) params.spans[index] = span;
        const Tile tile{sequence, firstRow, min(g.queries * g.group - firstRow, Block::kRows)};
        const int firstKey = int(max(begin - start, I64(0))) * Block::kKeys;
        const int endKey = int(min((end - start) * Block::kKeys, I64(sequence.keys)));
        Block(params, tile, kvHead, firstKey, endKey)
            .attend(span.first == span.last ? nullptr
                                            : partialsOf<Block::kPartialFloats>(params, share, span, kvHead, firstRow));
    }
}

// Follows decode, with a block for each row of each sequence and KV head.
template <class T, int kValueDepth>
__global__ __launch_bounds__(kMergeThreads) void merge(const __grid_constant__ Params params) {
    using Piece = Piece<kValueDepth>;
    constexpr int kFloats = partialFloats(kValueDepth);
    constexpr int kTeams = kMergeThreads / Piece::kPerRow;
    __shared__ __align__(kPackBytes) float ofTeams[kTeams][kFloats];
    const Geometry &g = params.geometry;
    const int rows = g.queries * g.group;
    const int row = blockIdx.x % rows;
    const int kvHead = blockIdx.x / rows % g.kvHeads;
    const int index = blockIdx.x / rows / g.kvHeads;
    const int team = threadIdx.x / Piece::kPerRow;
    awaitPreviousKernel();

    const Span span = params.spans[index];
    if (span.first == span.last) return;
    Piece piece(threadIdx.x % Piece::kPerRow);
    if (team < kTeams) {
#pragma unroll 4
        for (int share = span.first + team; share <= span.last; share += kTeams)
            piece.absorb(partialsOf<kFloats>(params, share, span, kvHead, row));
        piece.store(ofTeams[team]);
    }
    __syncthreads();
    if (team > 0) return;
#pragma unroll
    for (int other = 1; other < kTeams; ++other) piece.absorb(ofTeams[other]);
    piece.template finish<T>(params, {index}, kvHead, row);
}

} // namespace infini::attention
