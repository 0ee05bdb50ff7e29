#pragma once

#include "infiniop/devices/nvidia/cuda/divisor.h"
#include "infiniop/sort/topk/rounds-device.h"

namespace infini::topk {

inline constexpr int kThreads = sort::kBins;
inline constexpr int kMostThreads = 1024;
inline constexpr int kItems = 16; // Keys that a thread holds.

// Keys below the threshold, and keys equal to it.
struct Tally {
    unsigned long long better, ties;
};

struct Params {
    void *kept;
    const void *source;
    Order order;
    Round round;
    long long rows;

    // For the radix select.
    Spans spans;
    unsigned long long *histograms; // [row][digit of the key][bin], zero at first.
    Tally *tallies;                 // [row][span]
    int knownDigits;
};

struct DeliveryParams {
    Args args;
    const void *entries;
    Results results;
    Divisor perRow;
    long long count;
    bool isSorted;
};

} // namespace infini::topk
