// How a prefill is divided into work tiles. A work tile is a tile of rows for one KV head, with all its keys or with
// one split of them. Read by the host and by NVRTC.
#pragma once

#include "infiniop/attention/sequences-device.h"

namespace infini::attention {

inline constexpr int kSchedulerThreads = 256, kCombineTileThreads = 512;
// The most waves of blocks that splitting may make, and the share of the time that it must get below.
inline constexpr int kMostWaves = 3;
inline constexpr float kWorthSplitting = 0.9F;

struct ScheduledSequence {
    Sequence sequence;
    int splits;
    unsigned firstWork; // Its first work tile.
};

struct WorkTile {
    RowTile tile; // Has no rows if there is no such work.
    int kvHead;
    int skipped, steps; // Steps of keys before its own, and its own
    int split, splits;
    unsigned index;
};

struct TileSchedule {
    int rowsPerTile, keysPerStep;
    int multiprocessors;
    IntDivisor tiles, headsTogether;
    unsigned workTiles; // At most

    // If the work tiles are too few for the GPU, each block splits the sequences for itself. There are at most 32.
    bool splitsInPlace;
    // Otherwise these are the split sequences, then the others from the longest on; or with null, all go unsplit in
    // their own order.
    ScheduledSequence *order;
    // Each persistent block starts with the work tile of its own index; this counts the further ones. Or null.
    unsigned *taken;
    const int *isDecoded; // Unless null: whether the decode kernel has done it all.
    // Only so many of the first work tiles can be splits. The prefill records those, and their rows' partial results.
    unsigned mostPartials;
    WorkTile *records;
    float *partials;

    bool isNeeded() const { return isDecoded == nullptr || *isDecoded == 0; }
};

// A sequence's share of the work. All its tiles count as its last one.
struct SequenceLoad {
    int tiles, steps; // Of all heads; of keys

    // Given the blocks that there are for each step of all sequences. Those that are split then fit them together.
    int splitsFor(float blocksPerStep) const {
        if (steps < 4 || tiles == 0) return 1;
        return clamped(static_cast<int>(blocksPerStep * static_cast<float>(steps)), 1, steps / 2);
    }
    // Of a work tile, in steps. Starting one takes about a step, and writing and merging partial results two.
    float timeWith(int splits) const {
        const int own = (steps + splits - 1) / splits;
        return static_cast<float>(own + (splits > 1 ? 3 : 1));
    }
    float workWith(int splits) const {
        return static_cast<float>(tiles) * static_cast<float>(splits) * timeWith(splits);
    }
};

// Exact if all work tiles are alike, and otherwise a bound that favours short ones.
inline float makespanOf(float work, float longest, int multiprocessors) {
    return longest * ceilf(work / (longest * static_cast<float>(multiprocessors)));
}

} // namespace infini::attention
