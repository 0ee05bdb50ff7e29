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
    if (threadIdx.x >= Mainloop::kThreads - 32) prefetchIndices(params);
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
INFINI_INLINE float *partialsOf(const DecodeSchedule &schedule, int split, bool startsThere, int kvHead, int row) {
    return schedule.partials +
           ((I64(2 * split + startsThere) * schedule.kvHeads.value + kvHead) * schedule.rows + row) * kFloats;
}

// Split-KV (flash-decoding), for sequences of few rows. With stream-K, the KV tiles of all sequences are laid end to
// end and split evenly, so the GPU is evenly busy whatever the lengths are. Otherwise each sequence has blocks of its
// own, which merge their results in a cluster if there are several. Each warp works this out for itself, with a
// sequence in each lane.
template <class Mainloop>
__global__ __launch_bounds__(Mainloop::kThreads, Mainloop::tiling().mostBlocks()) void decode(
    const __grid_constant__ Params params, const __grid_constant__ DecodeSchedule schedule) {
    constexpr unsigned kMay = Mainloop::kMay;
    constexpr int kKeys = Mainloop::kKeys;
    constexpr int kIdleSteps = 1; // After each sequence, for the time that it takes to start the next.
    const Geometry &g = params.geometry;
    const bool isStreamK = schedule.isStreamK;
    const int lane = threadIdx.x % 32, splits = schedule.splits.value;
    const int team = isStreamK ? blockIdx.x : schedule.splits.quotientOf(blockIdx.x);
    const int part = schedule.blocksPerPart.quotientOf(team), inPart = schedule.blocksPerPart.remainderOf(team);
    const int kvHead = schedule.kvHeads.remainderOf(inPart);
    const int firstRow = schedule.kvHeads.quotientOf(inPart) * Mainloop::kRows;
    const int split = isStreamK ? part : blockIdx.x - team * splits, endSequence = isStreamK ? g.sequences : part + 1;
    const bool records = isStreamK && splits > 1 && inPart + threadIdx.x == 0, recordsBySplit = splits < g.sequences;
    const auto firstInUse = [&](const Sequence &sequence) { return g.rangeOf<kMay>(sequence, 0).first; };
    const auto stepsFor = [&](const Sequence &sequence) {
        const int keys = sequence.queries > 0 ? sequence.keys - firstInUse(sequence) : 0;
        return int(max(unsigned(keys + kKeys - 1) / kKeys, 1U));
    };
    if (threadIdx.x >= Mainloop::kThreads - 32) prefetchIndices(params);
    awaitPreviousKernel();

    int first = isStreamK ? (g.sequences - 1) / 32 * 32 : part; // Of the lanes' sequences
    int total = 0, mostQueries = 0, cost;
    Sequence own;
    const auto costOfOwn = [&] { return first + lane < endSequence ? stepsFor(own) + kIdleSteps : 0; };
#pragma unroll 1
    for (;; first -= 32) {
        own = g.sequenceAt<kMay, true>(params.args, min(first + lane, endSequence - 1));
        total += cost = costOfOwn();
        mostQueries = max(mostQueries, own.queries);
        if (!isStreamK || first == 0) break;
    }
    if (schedule.isDecoded != nullptr) {
        const bool fits = __all_sync(~0U, mostQueries * g.group <= schedule.rows);
        if (blockIdx.x + threadIdx.x == 0) *schedule.isDecoded = fits;
        if (!fits) return;
    }
    if (records && recordsBySplit) schedule.splitSequences[split] = {};
    total = __reduce_add_sync(~0U, total) - kIdleSteps;
    const int size = schedule.splits.quotientOf(total + splits - 1), begin = split * size,
              end = min(begin + size, total);
    if (isStreamK && begin >= total) return;

#pragma unroll 1
    for (int passed = 0;;) {
        const int reached = passed + runningSumOfLanes(cost);
        const bool overlaps = isStreamK ? reached - cost < end && reached - kIdleSteps > begin : lane == 0;
#pragma unroll 1
        for (unsigned owners = __ballot_sync(~0U, overlaps); owners != 0; owners &= owners - 1) {
            const int owner = __ffs(owners) - 1;
            const auto ofOwner = [&](int value) { return __shfl_sync(~0U, value, owner); };
            const Sequence sequence{first + owner, ofOwner(own.firstQuery), ofOwner(own.queries), ofOwner(own.keys)};
            const int start = ofOwner(reached - cost), steps = stepsFor(sequence);
            const bool startsHere = start >= begin, isWhole = startsHere && start + steps <= end;
            if (records && startsHere)
                schedule.splitSequences[recordsBySplit ? split : sequence.index] = {
                    sequence, {split, int(unsigned(start + steps - 1) / size)}};
            const RowTile tile{sequence, firstRow, min(sequence.queries * g.group - firstRow, Mainloop::kRows)};
            if (tile.rows <= 0) continue;
            const auto keyAt = [&](int step) {
                return min(firstInUse(sequence) + clamped(step - start, 0, steps) * kKeys, g.visibleTo(tile));
            };
            const Mainloop mainloop(params, tile, kvHead, keyAt(begin), keyAt(end));
            const bool isInCluster = Mainloop::kTakesClusters && !isStreamK && splits > 1;
            float *partials = partialsOf<Mainloop::kPartialFloats>(schedule, split, startsHere, kvHead, firstRow);
            mainloop.attend(isInCluster ? Mainloop::partialsInCluster() : (isWhole ? nullptr : partials));
            if constexpr (Mainloop::kTakesClusters) {
                if (isInCluster) mainloop.mergeCluster(split, splits);
            }
        }
        passed = __shfl_sync(~0U, reached, 31);
        if (passed >= end) return;
        first += 32;
        own = g.sequenceAt<kMay>(params.args, min(first + lane, endSequence - 1));
        cost = costOfOwn();
    }
}

// Follows decode, for each KV head of each sequence that may be split. A team of threads spans a row, and takes every
// rowStep-th, so that all blocks fit the GPU at once. With few sequences each has many splits, and all the teams of a
// block share those of one row.
template <class T, int kValueDim, unsigned kMay>
__global__ __launch_bounds__(kCombineThreads,
                             kResidentCombines) void combineSplits(const __grid_constant__ Params params,
                                                                   const __grid_constant__ DecodeSchedule schedule,
                                                                   int rowStep, bool sharesRow) {
    using Columns = PartialColumns<kValueDim>;
    constexpr int kFloats = partialFloats(kValueDim), kTeams = combineTeams(kValueDim);
    constexpr int kBatch = 7; // One sequence's splits, for heads of 128 on 132 multiprocessors.
    __shared__ __align__(kPackBytes) float ofTeams[kTeams][kFloats];
    const Geometry &g = params.geometry;
    const int team = threadIdx.x / Columns::kPerRow, member = sharesRow ? team : 0, members = sharesRow ? kTeams : 1;
    const unsigned item = sharesRow ? blockIdx.x : blockIdx.x * kTeams + team;
    const int kvHead = schedule.kvHeads.remainderOf(item / rowStep),
              place = schedule.kvHeads.quotientOf(item / rowStep);
    const int firstRow = item % rowStep;
    const I64 stride = I64(g.kvHeads) * schedule.rows * kFloats;

    // A rehearsal fetches the code while decode still runs. It reads shared memory, and its columns lie beyond out's.
#pragma unroll 1
    for (int row = -1, rows = firstRow + 1; row < rows; row = row < 0 ? firstRow : row + rowStep) {
        const bool rehearses = row < 0;
        SplitSequence record{{}, {0, kTeams}};
        if (!rehearses) {
            if (row == firstRow) awaitPreviousKernel();
            if (place >= min(g.sequences, schedule.splits.value)) return;
            record = schedule.splitSequences[place];
            rows = record.sequence.queries * g.group;
            if (schedule.isDecoded != nullptr && *schedule.isDecoded == 0) return;
            if (record.range.first == record.range.last || row >= rows) return;
        }
        const float *partials = partialsOf<kFloats>(schedule, record.range.first, false, kvHead, row);
        Columns columns(threadIdx.x % Columns::kPerRow);
        if (team < kTeams) {
            const int others = record.range.last - record.range.first;
            columns.template absorbAll<kBatch>(sharesRow ? (others - team + kTeams) / kTeams : others + 1, [&](int i) {
                const int later = i * members + member;
                return rehearses ? ofTeams[team] : partials + (2 * later + (later == 0)) * stride;
            });
        }
        if (sharesRow) {
            __syncthreads();
            if (team < kTeams) columns.store(ofTeams[team]);
            __syncthreads();
            if (team == 0) columns.template absorbAll<kBatch>(kTeams - 1, [&](int i) { return ofTeams[i + 1]; });
        }
        if (rehearses) columns.column += kValueDim;
        if (member == 0 && team < kTeams)
            columns.template storeOutput<T, kMay>(params, record.sequence, kvHead, max(row, 0));
    }
}

} // namespace infini::attention
