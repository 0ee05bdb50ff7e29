#include "infiniop/reduce/axes/cpu/tiling.h"

#include "common/cpu/prefetch.h"
#include "infiniop/devices/cpu/parallel.h"

namespace infini::reduction {
namespace {

constexpr int64_t kStepsPerChunk = 256;
constexpr int64_t kMostChunksPerPart = 256;
constexpr int64_t kEnoughTasks = 256;
constexpr int64_t kShortRow = 256;
// Wide tiles read longer runs, but would leave a smaller reduction too few tasks.
constexpr int64_t kLargeReduction = 1 << 22;
constexpr int64_t kNarrowTile = 512;
constexpr int64_t kShortestStream = 1 << 20; // Less may well be in a cache.
constexpr int64_t kRowsAtOnce = 8;           // When lanes are outputs. The hardware follows no more streams.

bool takesColumns(const Problem &problem, int64_t block) {
    if (problem.reduced.count < block) return problem.kept.count > problem.reduced.count;
    return problem.favoursColumns() && problem.kept.row.extent >= block;
}

} // namespace

Tiling::Tiling(const Problem &problem, int64_t block) : lanesAreTerms(!takesColumns(problem, block)) {
    const int64_t outputs = problem.kept.count;
    const int64_t terms = std::max<int64_t>(problem.reduced.count, 1);
    const Space &lanes = lanesAreTerms ? problem.reduced : problem.kept;
    patchesSpanRows = lanes.rows.rank() > 0 && lanes.row.extent < kShortRow;
    const bool gathers = patchesSpanRows || !problem.isDense(lanes);
    const int64_t gathered = kGatherBytes / sizeOf(problem.dtype);
    const auto wholeBlocks = [&](int64_t count) { return count / block * block; };

    // Each word's array has a spare block, since a run may end in the middle of one.
    const int64_t laneBytes = sizeOf(computeTypeOf(problem.dtype));
    const int64_t capacity = wholeBlocks(kStateBytes / problem.formula.words / laneBytes) - block;
    statePitch = (capacity + block) * laneBytes;
    int64_t leastPart = 0;
    if (lanesAreTerms) {
        // Narrow columns go together, to share their cache lines, and so do short rows, to share the calls.
        const int64_t wanted =
            problem.favoursColumns() ? problem.kept.row.extent : ceilDiv(4 * kStepsPerChunk * block, terms);
        tile = std::min({wanted, outputs, capacity / block, gathered / block});
        chunk = kStepsPerChunk * block;
        patchRuns = tile;
        patchLanes = gathers ? wholeBlocks(gathered / tile) : chunk;
        leastPart = block;
        for (int k = 0; k < problem.inputs && cpu::readsPagesFasterTogether(); ++k) {
            const bool rowsAdjoin = lanes.rows.rank() == 0 && problem.kept.row.strides[k] == terms;
            streams[k] = lanes.row.extent * (rowsAdjoin ? problem.kept.row.extent : 1) >= kShortestStream;
        }
    } else {
        const int64_t most =
            problem.formula.labelled == Labelled::kNever ? capacity : std::min(capacity, kLabelBytes / laneBytes);
        const int64_t widest = outputs * terms < kLargeReduction ? std::min(most, kNarrowTile) : most;
        tile = std::min(roundUp(ceilDiv(outputs, ceilDiv(outputs, widest)), block), outputs);
        chunk = kStepsPerChunk;
        const int64_t run = roundUp(patchesSpanRows ? tile : std::min(tile, lanes.row.extent), block);
        patchRuns = std::max(kRowsAtOnce, gathered / run);
        patchLanes = gathers ? std::min(run, wholeBlocks(gathered / patchRuns)) : run;
        leastPart = kStepsPerChunk / 4;
    }
    tiles = ceilDiv(outputs, tile);

    const int64_t worthATask = cpu::grainFor(tile * problem.inputs * sizeOf(problem.dtype));
    part = std::max(ceilDiv(terms, ceilDiv(kEnoughTasks, tiles)), worthATask);
    part = std::min(roundUp(part, leastPart), kMostChunksPerPart * chunk);
    parts = ceilDiv(terms, part);
}

} // namespace infini::reduction
