// The mma.sync attention kernels, for every architecture, dtype and head dimension.
#pragma once

#include "infiniop/attention/cuda/mma_mainloop.cuh"
#include "infiniop/attention/cuda/work_tile.cuh"

namespace infini::attention {

// A block for each work tile.
template <class Mainloop>
__global__ __launch_bounds__(Mainloop::kThreads) void prefill(const __grid_constant__ Params params,
                                                              const __grid_constant__ TileSchedule schedule) {
    constexpr int kKeys = Mainloop::kKeys;
    awaitPreviousKernel();
    if (!schedule.isNeeded()) return;
    if (threadIdx.x < 32) checkSequences<Mainloop::kMay>(params);
    const WorkTile work = workTileAt<Mainloop::kMay>(params, schedule, Mainloop::kRows, kKeys, blockIdx.x);
    if (work.tile.rows == 0) return;
    const KeyRange keys = params.geometry.rangeOf<Mainloop::kMay>(work.tile);
    const int firstKey = max(keys.first, work.skipped * kKeys);
    Mainloop(params, work.tile, work.kvHead, firstKey,
             max(min(keys.end, (work.skipped + work.steps) * kKeys), firstKey))
        .attend(work.splits > 1 ? partialOf<Mainloop::tiling().valueDim>(schedule, work.index, 0) : nullptr);
}

// The partials of the rows of a sequence that a split has only a part of: it has at most two such.
template <int kFloats>
INFINI_INLINE float *partialsOf(const Params &params, int split, bool startsThere, int kvHead, int row) {
    const Geometry &g = params.geometry;
    return params.partials + ((I64(2 * split + startsThere) * g.kvHeads + kvHead) * params.rows + row) * kFloats;
}

// Split-KV (flash-decoding), for sequences of few rows. The KV tiles of all sequences are laid end to end and split
// evenly, as in stream-K, so the GPU is evenly busy whatever the lengths are. There is a block for each split, KV head
// and tile of rows.
template <class Mainloop>
__global__ __launch_bounds__(Mainloop::kThreads,
                             Mainloop::tiling().mostBlocks()) void decode(const __grid_constant__ Params params) {
    constexpr unsigned kMay = Mainloop::kMay;
    constexpr int kIdleSteps = 1; // After each sequence, for the time that it takes to start the next.
    const Geometry &g = params.geometry;
    const int lane = threadIdx.x % 32;
    const unsigned blocksPerSplit = g.kvHeads * RowTiles{Mainloop::kRows}.tilesFor(params.rows);
    const int kvHead = blockIdx.x % blocksPerSplit % g.kvHeads;
    const int firstRow = blockIdx.x % blocksPerSplit / g.kvHeads * Mainloop::kRows;
    const int split = params.splits > 0 ? blockIdx.x / blocksPerSplit : 0;
    const bool records = params.splits > 1 && blockIdx.x % blocksPerSplit + threadIdx.x == 0;
    const bool recordsBySplit = params.splits < g.sequences;
    const auto firstInUse = [&](const Sequence &sequence) { return g.rangeOf<kMay>(sequence, 0).first; };
    const auto stepsFor = [&](const Sequence &sequence) {
        return max((sequence.keys - firstInUse(sequence) + Mainloop::kKeys - 1) / Mainloop::kKeys, 1);
    };
    const auto sequenceAt = [&](int index) {
        Sequence sequence = g.sequenceAt<kMay>(params.args, min(index, g.sequences - 1));
        if (sequence.queries == 0) sequence.keys = 0;
        return Sequence{index, sequence.firstQuery, sequence.queries, sequence.keys};
    };
    const auto costOf = [&](const Sequence &sequence) {
        return sequence.index < g.sequences ? I64(stepsFor(sequence) + kIdleSteps) : 0;
    };
    awaitPreviousKernel();

    if (threadIdx.x >= Mainloop::kThreads - 32) prefetchTables(params);
    int index = params.splits > 0 ? 0 : blockIdx.x / blocksPerSplit;
    Sequence own = sequenceAt(index + lane); // The lanes hold 32 sequences at a time.
    I64 start = 0, size = __shfl_sync(~0U, stepsFor(own), 0), begin = 0, end = size;
    if (params.splits > 0) {
        if (records && recordsBySplit) params.splitSequences[split] = {};
        I64 total = costOf(own);
        int mostQueries = own.queries;
#pragma unroll 1
        for (int other = lane + 32; other < g.sequences; other += 32) {
            const Sequence sequence = sequenceAt(other);
            total += costOf(sequence);
            mostQueries = max(mostQueries, sequence.queries);
        }
        if (params.isDecoded != nullptr) {
            const bool fits = __all_sync(~0U, mostQueries * g.group <= params.rows);
            if (blockIdx.x + threadIdx.x == 0) *params.isDecoded = fits;
            if (!fits) return;
        }
        total = reduceLanes<32>(total, Plus());
        size = (total + params.splits - 1) / params.splits;
        begin = split * size;
        end = begin < total ? min(begin + size, total) : 0;

        // Finds the sequence in which the split begins, and the step at which that sequence does.
#pragma unroll 1
        while (begin < total) {
            const I64 reached = start + runningSumOfLanes(costOf(own));
            const int passed = __popc(__ballot_sync(~0U, reached <= begin));
            if (passed > 0) start = __shfl_sync(~0U, reached, passed - 1);
            index += passed;
            if (passed < 32) break;
            own = sequenceAt(index + lane);
        }
    }

#pragma unroll 1
    for (int steps; start < end; ++index, start += steps + kIdleSteps) {
        if (index - (own.index - lane) == 32) own = sequenceAt(index + lane);
        const auto ofOwner = [&](int value) { return __shfl_sync(~0U, value, index - (own.index - lane)); };
        const Sequence sequence{index, ofOwner(own.firstQuery), ofOwner(own.queries), ofOwner(own.keys)};
        steps = stepsFor(sequence);
        if (start + steps <= begin) continue;
        const bool startsHere = start >= begin, isWhole = startsHere && start + steps <= end;
        if (records && startsHere)
            params.splitSequences[recordsBySplit ? split : index] = {sequence,
                                                                     {split, int((start + steps - 1) / size)}};
        const RowTile tile{sequence, firstRow, min(sequence.queries * g.group - firstRow, Mainloop::kRows)};
        if (tile.rows <= 0) continue;
        const int firstKey = firstInUse(sequence) + int(max(begin - start, I64(0))) * Mainloop::kKeys;
        const int endKey = int(min(firstInUse(sequence) + (end - start) * Mainloop::kKeys, I64(sequence.keys)));
        Mainloop(params, tile, kvHead, firstKey, endKey)
            .attend(isWhole ? nullptr
                            : partialsOf<Mainloop::kPartialFloats>(params, split, startsHere, kvHead, firstRow));
    }
    if (threadIdx.x < 32) checkSequences<kMay>(params);
}

// Follows decode, for each row and KV head of each sequence that may be split. A team of threads spans a row. With few
// sequences each has many splits, and all the teams of a block share those of one row.
template <class T, int kValueDim, unsigned kMay>
__global__ __launch_bounds__(kCombineThreads) void combineSplits(const __grid_constant__ Params params,
                                                                 bool sharesRow) {
    using Columns = PartialColumns<kValueDim>;
    constexpr int kFloats = partialFloats(kValueDim), kTeams = combineTeams(kValueDim);
    __shared__ __align__(kPackBytes) float ofTeams[kTeams][kFloats];
    const Geometry &g = params.geometry;
    const int team = threadIdx.x / Columns::kPerRow, member = sharesRow ? team : 0, members = sharesRow ? kTeams : 1;
    const unsigned item = sharesRow ? blockIdx.x : blockIdx.x * kTeams + team;
    const int row = item % params.rows, kvHead = item / params.rows % g.kvHeads, place = item / params.rows / g.kvHeads;
    const SplitSequence *record = params.splitSequences + place;
    const float *partials = partialsOf<kFloats>(params, 0, false, kvHead, row);
    I64 stride = I64(g.kvHeads) * params.rows * kFloats;
    asm volatile("" : "+l"(record), "+l"(partials), "+l"(stride)); // These are ready before the wait.
    awaitPreviousKernel();

    if (place >= min(g.sequences, params.splits)) return;
    const Sequence sequence = record->sequence;
    const SplitRange range = record->range;
    if (params.isDecoded != nullptr && *params.isDecoded == 0) return;
    if (range.first == range.last || row >= sequence.queries * g.group) return;
    Columns columns(threadIdx.x % Columns::kPerRow);
    if (team < kTeams) {
        const int others = range.last - range.first;
        columns.absorbAll(sharesRow ? (others - team + kTeams) / kTeams : others + 1, [&](int i) {
            const int later = i * members + member;
            return partials + (2 * (range.first + later) + (later == 0)) * stride;
        });
    }
    if (sharesRow) {
        if (team < kTeams) columns.store(ofTeams[team]);
        __syncthreads();
        if (team == 0) columns.absorbAll(kTeams - 1, [&](int i) { return ofTeams[i + 1]; });
    }
    if (member == 0 && team < kTeams) columns.template storeOutput<T, kMay>(params, sequence, kvHead, row);
}

} // namespace infini::attention
