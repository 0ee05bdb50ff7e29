// How the CPU cuts a reduction up. That, and so the order of the sums, does not depend on the number of threads.
#pragma once

#include "infiniop/reduce/axes/reduction.h"

namespace infini::reduction {

// What a thread keeps on its stack.
inline constexpr int64_t kStateBytes = 34 << 10; // Twice
inline constexpr int64_t kGatherBytes = 8 << 10; // For each input
inline constexpr int64_t kLabelBytes = 4 << 10;  // Three times

// A task reduces one part of the terms for one tile of the outputs. It starts afresh for each chunk of those terms,
// which keeps its sums short, and hands a chunk to the kernel in patches.
struct Tiling {
    Tiling(const Problem &problem, int64_t block);

    bool lanesAreTerms;   // And each output has a block of states; or else lanes are outputs.
    bool patchesSpanRows; // The lanes' rows are short, so a patch gathers several.
    int64_t tile, tiles;
    int64_t part, parts;
    int64_t chunk;
    int64_t patchLanes, patchRuns; // A patch has up to so many runs of up to so many lanes.
    int64_t statePitch;
    bool streams[kMaxInputs] = {}; // Whether an input, if it is dense, is read in long runs from end to end.
};

} // namespace infini::reduction
