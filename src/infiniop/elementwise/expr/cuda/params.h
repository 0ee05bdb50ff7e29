#pragma once

#include "infiniop/devices/nvidia/cuda/divisor.h"
#include "infiniop/elementwise/expr/args-device.h"

namespace infini::expr {

inline constexpr int kBlockThreads = 128; // Unless a row takes more.
inline constexpr int kMostRowThreads = 512;
inline constexpr int kChunksInFlight = 2; // For each thread, without reductions.

// Of a row that may start inside a pack: the chunks that can lie within a chunk's distance of its start, or of either
// end.
inline constexpr int kHeadChunks = 2, kEndChunks = 5;

struct Params {
    Args args;
    float narrowScalars[kMaxScalars];
    long long strides[kMaxTensors]; // Along a row.
    long long rows, width;
    Divisor chunksPerRow;
    // With reductions, a row has a power of two of a warp's lanes, or else all the warps of a block.
    int rowThreads, rowThreadBits; // The second is the first's logarithm, rounded up.
    int rowsPerBlock;
    int rowsAhead; // Which later row to ask the L2 cache for, or 0.
};

} // namespace infini::expr
