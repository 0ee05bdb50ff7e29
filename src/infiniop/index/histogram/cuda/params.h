#pragma once

#include "infiniop/index/histogram/bins-device.h"

namespace infini::histogram {

inline constexpr int kThreads = 512;
inline constexpr int kSlots = 4; // That a thread has in flight.
inline constexpr int kMostSharedBins = 16384;

struct Params {
    unsigned long long *counts;
    const void *x;
    long long length, stride;
    Bins bins;
};

} // namespace infini::histogram
