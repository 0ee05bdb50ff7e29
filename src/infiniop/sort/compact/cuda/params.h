#pragma once

#include "infiniop/core/spans-device.h"
#include "infiniop/devices/nvidia/cuda/divisor.h"

namespace infini::compact {

inline constexpr int kThreads = 256;
inline constexpr int kMarksPerStep = 32 * 32;
// So that one block can add up their counts.
inline constexpr int kSpansPerThread = 32;
inline constexpr int kMostSpans = kSpansPerThread * kThreads;

struct Params {
    void *result;
    const void *source;         // The flags, and then the elements.
    unsigned *marks;            // A bit for each element, in whole steps.
    unsigned long long *places; // Of each span: its hits, and then those before it. One more has the total.
    Spans spans;
    unsigned long long significant;
    unsigned long long firstPlace, endPlace; // The hits that `result` receives.
};

struct Extents {
    long long rank;
    Divisor of[64];
};

} // namespace infini::compact
