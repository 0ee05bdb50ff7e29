#pragma once

#include "infiniop/core/spans-device.h"
#include "infiniop/sort/radix/entry-device.h"

namespace infini::sort {

inline constexpr int kThreads = kBins;
inline constexpr int kItems = 8; // Of a thread in a tile.

// A list up to this long needs no sort: each of its entries can find its place with rankOf().
inline constexpr int kMostRanked = 256;

// How many of `count` keys a stable sort puts before the own-th.
template <class KeyAt> int rankOf(int own, int count, KeyAt keyAt) {
    const auto key = keyAt(own);
    int rank = 0;
    for (int i = 0; i < count; ++i) {
        const auto other = keyAt(i);
        rank += other < key || (other == key && i < own) ? 1 : 0;
    }
    return rank;
}

struct Params {
    void *to;
    const void *from;
    unsigned *counts; // [list][span][digit], if lists have several spans.
    Spans spans;
    int shift;
};

} // namespace infini::sort
