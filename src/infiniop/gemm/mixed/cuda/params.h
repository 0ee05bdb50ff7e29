#pragma once

#include "common/reals-device.h"
#include "infiniop/devices/nvidia/cuda/divisor.h"
#include "infiniop/devices/nvidia/cuda/tensor_map.h"
#include "infiniop/gemm/mixed/codes-device.h"

namespace infini::mixed {

inline constexpr int kProducerWarps = 4, kProducerThreads = 32 * kProducerWarps;
inline constexpr int kMostStages = 8;
inline constexpr int kRowBytes = 2 * kChunk; // Of x, in a chunk.

// The epilogue passes a tile through shared memory in pieces of this many rows, each with this many floats of padding.
constexpr int pieceRowsOf(int tileRows) { return tileRows < 16 ? tileRows : 16; }
inline constexpr int kPiecePadding = 4;

// What the pointers mean is up to the source of weights.
struct Weights {
    const void *codes, *scales, *zeros;
};

struct Extents {
    int columns, sizeK;
    int groups, groupSize;

    constexpr int panels() const { return (columns + kPanel - 1) / kPanel; }
    constexpr int chunks() const { return (sizeK + kChunk - 1) / kChunk; }
};

// A stage of the pipeline has `turns` chunks of x, and then the weights of each consumer warp.
struct Tiling {
    int across, turns; // The warps that lie side by side, a panel each, and those that follow each other along k.
    int splits, chunksPerSplit;
    int stages, stageBytes;
    int rowTiles, columnTiles;
    int prefetchBytes; // Of weights, by each block, while the previous kernel still runs.

    constexpr int warps() const { return across * turns; }
    constexpr int tiles() const { return rowTiles * columnTiles * splits; }
};

struct Params {
    Weights weights;
    Extents extents;
    Tiling tiling;
    const void *x, *bias;
    void *y;
    long long xPitch, yPitch, splitPitch; // The rows of x are whole aligned packs.
    int rows, width;                      // Of x, which counts as zero beyond.
    RealType yType, biasType;
    float alpha;
};

// rows.cuh
inline constexpr int kRowThreads = 256;
inline constexpr int kTermsOfF32 = 3;

struct Staging {
    void *y;
    const void *x;
    const int *order; // The column of x for each of y, or -1; or null.
    long long xPitch, packs;
    Divisor packsPerRow;
    int width; // Of x
};

struct Summing {
    void *y;
    const float *partials;
    long long yPitch, quads;
    Divisor quadsPerRow;
    int columns, splits;
    RealType yType;
};

} // namespace infini::mixed
