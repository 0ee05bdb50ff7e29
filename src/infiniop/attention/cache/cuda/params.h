#pragma once

#include "infiniop/attention/cache/layout-device.h"
#include "infiniop/devices/nvidia/cuda/divisor.h"

namespace infini::cache {

inline constexpr int kThreads = 128;
inline constexpr int kHeadsPerThread = 4;

// The blocks of one part. A thread takes two packs of several heads of a token, for which it finds its angles once.
struct PartGrid {
    Divisor lanesPerHead; // A power of two up to 32 if heads are normalised.
    Divisor groupsPerToken;
    int rotatingLanes; // The first ones of a head.
    int restLanes;     // Those that follow. Any others are idle.
    unsigned firstBlock;
};

struct Params {
    Args args;
    Layout layout;
    PartGrid grids[kParts];
    Divisor pageSize;
    int headsPerThread; // Up to kHeadsPerThread.
};

} // namespace infini::cache
