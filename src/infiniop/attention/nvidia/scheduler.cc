#include "infiniop/attention/nvidia/scheduler.h"

namespace infini::attention {
namespace {

// The scheduler's own choice, for sequences that are all alike.
bool isWorthSplitting(const SequenceLoad &all, int multiprocessors) {
    const auto timeWith = [&](int waves) {
        const float steps = static_cast<float>(all.tiles) * static_cast<float>(all.steps);
        const int splits = all.splitsFor(static_cast<float>(waves * multiprocessors) / steps);
        return makespanOf(all.workWith(splits), all.timeWith(splits), multiprocessors);
    };
    for (int waves = 1; waves <= kMostWaves; ++waves) {
        if (timeWith(waves) < kWorthSplitting * timeWith(0)) return true;
    }
    return false;
}

} // namespace

TileScheduler::TileScheduler(const nvidia::Device &device, const Problem &p, const Tiling &tiling)
    : followsDecode_(decodesFirst(device, p)) {
    constexpr int kLeastKeys = 768; // With fewer, the launches cost more than a schedule saves.
    const int multiprocessors = device.traits.multiprocessors;
    const int64_t tiles = RowTiles{tiling.rows}.count(p), unsplit = tiles * p.kvHeads;
    REQUIRE(unsplit <= 1 << 30, kBadShape, "there are {} tiles of queries; the limit is 2^30", unsplit);

    int64_t keys = p.capacity;
    if (p.has(kWindow) && p.causal) keys = std::min<int64_t>(keys, p.variants.keysBefore + tiling.rows);
    const int steps = static_cast<int>(ceilDiv(keys, tiling.keys));
    const bool areAlike =
        p.sequences == 1 || !(p.queryStarts.isPresent() || p.lengths.isPresent() || p.has(kPackedKeys));
    // Otherwise a bound, which holds even if faulty offsets give each sequence all the queries.
    const int64_t alikeTiles = int64_t{p.sequences} * p.kvHeads * ceilDiv(int64_t{p.queries} * p.group, tiling.rows);
    const bool mayBeScheduled = p.queryStarts.isPresent() || unsplit < int64_t{4} * multiprocessors;
    const bool isScheduled = mayBeScheduled && keys >= kLeastKeys &&
                             (!areAlike || isWorthSplitting({static_cast<int>(alikeTiles), steps}, multiprocessors));
    const bool hasFewTiles = p.sequences <= 32 && 5 * unsplit <= 3 * int64_t{multiprocessors};
    const bool splitsInPlace = isScheduled && hasFewTiles;
    orders_ = isScheduled && !hasFewTiles;
    prepares_ = orders_ || (tiling.isPersistent && unsplit > multiprocessors);
    // The workspace is the same for any number of keys, so that one serves a growing sequence.
    const int64_t room =
        hasFewTiles ? multiprocessors + unsplit : (mayBeScheduled ? int64_t{kMostWaves} * multiprocessors : 0);
    if (splitsInPlace) mostPartials_ = room;
    if (orders_) mostPartials_ = std::min(room, std::min<int64_t>(alikeTiles, 1 << 30) * (steps / 2));
    schedule_ = {.rowsPerTile = tiling.rows,
                 .keysPerStep = tiling.keys,
                 .multiprocessors = multiprocessors,
                 .tiles = IntDivisor::of(static_cast<int>(tiles)),
                 .headsTogether = IntDivisor::of(tiling.headsTogether),
                 .workTiles = static_cast<unsigned>(splitsInPlace ? mostPartials_ : unsplit + mostPartials_),
                 .splitsInPlace = splitsInPlace,
                 .mostPartials = static_cast<unsigned>(mostPartials_)};

    WorkspaceLayout layout;
    layout.reserve(2, sizeof(unsigned)); // isDecoded and taken
    orderOffset_ = layout.reserve(mayBeScheduled ? p.sequences : 0, sizeof(ScheduledSequence));
    recordsOffset_ = layout.reserve(room, sizeof(WorkTile));
    partialsOffset_ = layout.reserve(room * tiling.rows * partialFloats(tiling.valueDim), sizeof(float));
    workspace_ = layout.size();

    // Both are loaded whatever the sizes, so that no later create waits for the compiler.
    const unsigned variants = kernelVariantsOf(p);
    kernels_ = device.load({.file = "infiniop/attention/cuda/scheduler.cuh",
                            .kernels = {fmt::format("attention::prepare<{}>", variants & kOfKeys),
                                        fmt::format("attention::combineTiles<{}, {}, {}>", nvidia::typeName(p.dtype),
                                                    tiling.valueDim, variants & kOfEpilogue)}});
}

TileSchedule TileScheduler::prepare(const Params &params, Context context) const {
    TileSchedule schedule = schedule_;
    if (followsDecode_) schedule.isDecoded = static_cast<const int *>(context.workspace);
    schedule.records = static_cast<WorkTile *>(context.from(recordsOffset_).workspace);
    schedule.partials = static_cast<float *>(context.from(partialsOffset_).workspace);
    if (!prepares_) return schedule;
    schedule.taken = static_cast<unsigned *>(context.workspace) + 1;
    if (orders_) schedule.order = static_cast<ScheduledSequence *>(context.from(orderOffset_).workspace);
    kernels_[0].launch({1, orders_ ? kSchedulerThreads : 32}, context.stream, &params, &schedule);
    return schedule;
}

void TileScheduler::combine(const Params &params, const TileSchedule &schedule, Context context) const {
    if (mostPartials_ > 0) kernels_[1].launch({mostPartials_, kCombineTileThreads}, context.stream, &params, &schedule);
}

} // namespace infini::attention
