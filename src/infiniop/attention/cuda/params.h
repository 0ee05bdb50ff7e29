#pragma once

#include "infiniop/attention/sequences-device.h"
#include "infiniop/devices/nvidia/cuda/divisor.h"
#include "infiniop/devices/nvidia/cuda/tensor_map.h"

namespace infini::attention {

// Joins the variants of an mma.sync kernel whose sums over the keys are compensated, as Kahan's are.
inline constexpr unsigned kCompensated = kAnyVariant + 1;

// The KV splits that have some of a sequence's keys.
struct SplitRange {
    int first, last;
};

struct Params {
    Geometry geometry;
    Args args;
    bool aligned; // Whether every head of the four tensors is whole aligned packs.
    Divisor pageSize;

    // For decoding alone.
    int splits;
    SplitRange *splitRanges; // [sequence]
    float *partials;         // [split][whether the sequence starts in it][KV head][row]
};

// A row's softmax over some keys is its weighted sum of values, then the maximum score and the total weight.
constexpr int partialFloats(int valueDim) { return valueDim + 8; }

inline constexpr int kCombineThreads = 256;

// Of the rows of a tile in shared memory, in elements.
constexpr int swizzledPitch(int width, int elementBytes) {
    return width * elementBytes < kSwizzleBytes ? kSwizzleBytes / elementBytes : width;
}

// How the warps of a block divide their tile, in the kernels of mma_kernels.cuh. The head dimensions are padded.
struct MmaTiling {
    int elementBytes;
    int headDim, valueDim;
    int rowWarps, keyWarps, valueWarps;
    int keysPerWarp;
    int stages;

    constexpr int threads() const { return 32 * rowWarps * keyWarps * valueWarps; }
    constexpr int rows() const { return 16 * rowWarps; }
    constexpr int keys() const { return keyWarps * keysPerWarp; }

    constexpr int pitch(int width) const { return swizzledPitch(width, elementBytes); }
    constexpr int queryBytes() const { return rows() * pitch(headDim) * elementBytes; }
    constexpr int stageBytes() const { return keys() * (pitch(headDim) + pitch(valueDim)) * elementBytes; }
    constexpr int offsetBytes() const { return stages * keys() * 16; }

    // The results take the place of the tiles.
    constexpr int sharedBytes() const {
        const int tiles = queryBytes() + stages * stageBytes() + offsetBytes();
        const int results = keyWarps * rows() * partialFloats(valueDim) * 4;
        return tiles > results ? tiles : results;
    }
};

// For the kernel of wgmma_prefill.cuh.
struct WgmmaTiling {
    static constexpr int kRows = 128;
    static constexpr int kThreads = 384;
    static constexpr int kStages = 2;

    int headDim, valueDim; // Padded to multiples of 64.

    constexpr int keys() const { return headDim + valueDim <= 320 && valueDim <= 128 ? 128 : 64; }
    constexpr int queryStages() const { return bytesWith(2) <= kMostBytes ? 2 : 1; }
    constexpr int sharedBytes() const { return bytesWith(queryStages()); }

    static constexpr int kMostBytes = 226 << 10;
    constexpr int bytesWith(int queryStages) const {
        return 2 * (queryStages * kRows * headDim + kStages * keys() * (headDim + valueDim)) + kSwizzlePeriod;
    }
};

// A work tile is a tile of rows for one KV head. Each persistent block starts with the one of its own index.
struct TileSchedule {
    unsigned tiles, headsTogether, workTiles;
    unsigned *taken; // How many further ones the blocks have taken. Null if there are none.
};

struct KvTensorMaps {
    TensorMap k, v; // Over [page][head][token][headDim].
    int keysPerBox;
};

} // namespace infini::attention
