// Finds a work tile in a schedule.
#pragma once

#include "infiniop/attention/cuda/params.h"
#include "infiniop/devices/nvidia/cuda/sync.cuh"

namespace infini::attention {

// Where a row of a split goes instead of out.
template <int kValueDim> INFINI_INLINE float *partialOf(const TileSchedule &schedule, unsigned index, int row) {
    return schedule.partials + (I64(index) * schedule.rowsPerTile + row) * partialFloats(kValueDim);
}

// The last of `count` ascending keys that is at most `value`, or else the first. By a whole warp, 32 at a time.
template <class KeyAt> INFINI_INLINE unsigned lastAtMost(unsigned value, unsigned count, KeyAt keyAt) {
    unsigned first = 0;
#pragma unroll 1
    while (count > 1) {
        const unsigned stride = (count + 31) / 32, own = threadIdx.x % 32 * stride;
        const unsigned passed = __popc(__ballot_sync(~0U, own < count && keyAt(first + own) <= value) >> 1) * stride;
        first += passed;
        count = min(stride, count - passed);
    }
    return first;
}

template <unsigned kMay>
INFINI_INLINE SequenceLoad loadOf(const Geometry &g, const Sequence &sequence, int rows, int keysPerStep) {
    if (sequence.queries == 0) return {};
    const KeyRange keys = g.rangeOf<kMay>(RowTiles{rows}.of(g, sequence, 0));
    return {RowTiles{rows}.tilesFor(sequence.queries * g.group) * g.kvHeads,
            (keys.end - keys.first + keysPerStep - 1) / keysPerStep};
}

// With splitsInPlace: the sequence that has a work tile. Each lane has read one.
template <unsigned kMay>
INFINI_INLINE ScheduledSequence splitInPlace(const Geometry &g, const Sequence &own, int multiprocessors, int rows,
                                             int keysPerStep, unsigned index) {
    const int lane = threadIdx.x % 32;
    const SequenceLoad load = lane < g.sequences ? loadOf<kMay>(g, own, rows, keysPerStep) : SequenceLoad{};
    // Those too short to split take their blocks first, and the others share the rest.
    const float steps = float(load.tiles) * float(load.steps);
    const bool isShort = load.splitsFor(__fdividef(multiprocessors, reduceLanes<32>(steps, Plus()))) == 1;
    const int left = multiprocessors - __reduce_add_sync(~0U, isShort ? load.tiles : 0);
    const float stepsOfLong = reduceLanes<32>(isShort ? 0 : steps, Plus());
    const int splits = isShort ? 1 : load.splitsFor(__fdividef(left, stepsOfLong));
    const unsigned end = runningSumOfLanes(load.tiles * splits);
    const int owner = min(__popc(__ballot_sync(~0U, end <= index)), 31);
    const auto ofOwner = [&](auto value) { return __shfl_sync(~0U, value, owner); };
    return {{owner, ofOwner(own.firstQuery), owner < g.sequences ? ofOwner(own.queries) : 0, ofOwner(own.keys)},
            ofOwner(splits),
            ofOwner(end - load.tiles * splits)};
}

// Neighbouring work tiles differ in their head, so that each few heads end with their shortest tiles.
template <unsigned kMay>
INFINI_INLINE WorkTile findWorkTile(const Params &params, const TileSchedule &schedule, int rows, int keysPerStep,
                                    unsigned index) {
    const Geometry &g = params.geometry;
    WorkTile work{};
    work.index = index;
    work.splits = 1;
    const RowTiles rowTiles{rows};
    const bool isInOrder = schedule.order == nullptr && !schedule.splitsInPlace;
    unsigned round = schedule.headsTogether.quotientOf(index), number = schedule.tiles.remainderOf(round);
    ScheduledSequence found;
    if (schedule.order != nullptr) {
        found = schedule.order[lastAtMost(index, g.sequences, [&](int i) { return schedule.order[i].firstWork; })];
    } else {
        const auto search = [](auto... arguments) { return lastAtMost(arguments...); };
        const int own =
            isInOrder ? rowTiles.ownerOf(g, params.args, number, search) : min(int(threadIdx.x % 32), g.sequences - 1);
        found.sequence = g.sequenceAt<kMay>(params.args, own);
        if (!isInOrder)
            found = splitInPlace<kMay>(g, found.sequence, schedule.multiprocessors, rows, keysPerStep, index);
    }
    const Sequence &sequence = found.sequence;
    const unsigned tiles = rowTiles.tilesFor(sequence.queries * g.group);
    if (isInOrder) {
        number -= rowTiles.firstNumberOf<unsigned>(g, sequence.index, sequence.firstQuery);
        if (number >= tiles) return work;
        round = schedule.tiles.quotientOf(round);
    } else {
        if (index - found.firstWork >= tiles * found.splits * g.kvHeads) return work;
        round -= schedule.headsTogether.quotientOf(found.firstWork);
        work.splits = found.splits;
        work.split = round % work.splits;
        round /= work.splits;
        number = round % tiles;
        round /= tiles;
    }
    work.tile = rowTiles.of(g, sequence, number);
    work.kvHead = round * schedule.headsTogether.value + schedule.headsTogether.remainderOf(index);
    const KeyRange keys = g.rangeOf<kMay>(work.tile);
    work.skipped = unsigned(keys.first) / keysPerStep;
    work.steps = keys.first < keys.end ? unsigned(keys.end + keysPerStep - 1) / keysPerStep - work.skipped : 0;
    if (work.splits > 1) {
        const int each = unsigned(work.steps) / work.splits, longer = work.steps - each * work.splits;
        work.skipped += work.split * each + min(work.split, longer);
        work.steps = each + (work.split < longer);
    }
    return work;
}

// By a whole warp.
template <unsigned kMay>
INFINI_INLINE WorkTile workTileAt(const Params &params, const TileSchedule &schedule, int rows, int keysPerStep,
                                  unsigned index) {
    const WorkTile work = findWorkTile<kMay>(params, schedule, rows, keysPerStep, index);
    if (index < schedule.mostPartials && threadIdx.x % 32 == 0) schedule.records[index] = work;
    return work;
}

} // namespace infini::attention
