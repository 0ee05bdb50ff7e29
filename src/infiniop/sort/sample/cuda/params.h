#pragma once

#include "infiniop/sort/radix/cuda/params.h"
#include "infiniop/sort/sample/choice-device.h"

namespace infini::sample {

using sort::kBins;
using sort::kDigitBits;

inline constexpr int kThreads = kBins;
inline constexpr int kMaxChunks = kThreads;
inline constexpr int kTileSize = 8 * kThreads;
inline constexpr int kRowsPerLaunch = 16;

// How many logits, and their weight in fixed point. Integer sums are the same in any order.
struct Tally {
    unsigned long long count, mass;
};

// Its target is a count or a mass.
struct Search : sort::Selection<unsigned long long> {
    unsigned long long passedMass; // In a search by count, of the keys above those with the prefix.
};

// A key has at most 8 digits, and the two searches share the first histogram.
inline constexpr int kMaxSteps = 15;

struct RowScratch {
    unsigned long long chunkKeys[kMaxChunks]; // The greatest of each chunk.
    long long chunkIndices[kMaxChunks];
    Search searches[kMaxSteps]; // What each step has filtered by.
    Tally histograms[kMaxSteps][kBins];
};

struct Params {
    void *result;
    const void *logits;
    RowScratch *scratch;
    unsigned *lastCounts; // [row][chunk][bin], of the last step.
    Layout layout;
    long long chunkSize;
    int chunks;
    int weightBits; // A weight of 1 is 2^weightBits.
    int step, steps;
    Choice choices[kRowsPerLaunch];
};

} // namespace infini::sample
