#pragma once

#include "infiniop/devices/nvidia/cuda/divisor.h"
#include "infiniop/gemm/quantize/scaling-device.h"

namespace infini::quantize {

inline constexpr int kThreads = 256;
inline constexpr int kInFlight = 4; // Packs of values, for each thread.

struct Params {
    Args args;
    long long rows, width;
    Divisor packsPerRow;
};

struct CastParams {
    void *values, *codes;
    long long count;
};

inline constexpr int kMostActivationThreads = 1024;
inline constexpr int kMostClusteredRows = 16;

// Where the scales of activations come from.
enum class Source {
    kStatic,
    kGroups,
    kRow,
    kCluster,  // The tensor's, if its rows are the blocks of one cluster.
    kMeasure,  // The tensor's in two launches: this one writes no codes, but a magnitude for each block,
    kPartials, // and this one reads them all.
};

// What a block holds. A long row takes several turns, and is read again for the codes.
enum class Tiling { kPacks, kRow, kLongRow };

struct ActivationParams {
    void *codes;
    float *scales, *partials;
    const void *x, *weight;
    const float *staticScale;
    long long rows, tiles;
    long long codePitch, xPitch, scalePitch, scaleStride, weightStride;
    Divisor threadsPerRow; // Of Tiling::kPacks.
    int width, turns, partialCount;
    int rowsAhead; // Of the row that a block prefetches, or 0.
    float epsilon;
    bool aligned; // Whether all packs are whole and aligned.
};

} // namespace infini::quantize
