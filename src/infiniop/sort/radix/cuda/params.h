#pragma once

#include "infiniop/core/spans-device.h"
#include "infiniop/sort/radix/entry-device.h"

namespace infini::sort {

inline constexpr int kThreads = kBins;
inline constexpr int kItems = 8; // Of a thread in a tile.

// Where a radix select stands.
template <class Word> struct Selection {
    Word prefix; // The leading digits of the wanted key.
    Word target; // What the running total still lacks when it comes to the keys that start with them.
};

// Of a pass of the sort.
struct Params {
    void *to;
    const void *from;
    unsigned *counts; // [list][span][digit], if lists have several spans.
    Spans spans;
    int shift;
};

} // namespace infini::sort
