#pragma once

#include "infiniop/gemm/cuda/tiles.h"

namespace infini::row {

inline constexpr int kMostWarps = 16, kStageAlignment = 128;

// A matrix has a line of weights for each sum. A warp multiplies a unit of lines by a step of K at a time.
struct Params {
    const void *x, *normWeight; // The second may be null.
    const int *order;           // The column of x for each k, or -1. Null for k itself.
    const char *weights;
    long long pitch; // From a line's first byte to the next one's, or a unit's if its lines are mingled.
    int width;       // Of x
    int sizeK, steps;
    int lines;
    int upLine; // If the gates come first, where the up projections start. Otherwise 0.
    // Of each block, and with an upLine of each half of the matrix. The first `longerBlocks` have one more.
    int units, longerBlocks;
    int sumsAt, stagesAt; // In shared memory, after x and the norm's weight.
    int prefetchSteps;    // Of each warp, while the previous kernel still runs.
    float epsilon;
    gemm::Terms terms;
    gemm::Output output;
};

} // namespace infini::row
