#pragma once

#include "infiniop/attention/cuda/schedule.h"
#include "infiniop/devices/nvidia/cuda/divisor.h"
#include "infiniop/devices/nvidia/cuda/tensor_map.h"

namespace infini::attention {

// Joins the variants of an mma.sync kernel whose sums over the keys are compensated, as Kahan's are.
inline constexpr unsigned kCompensated = kAnyVariant + 1;
// And of a 16-bit kernel that takes slopes and a scale that is not positive, as those with kKvScales do anyway.
inline constexpr unsigned kScalesFirst = 2 * kCompensated;

inline constexpr unsigned kOfKeys = kWindow | kChunks | kPackedKeys, kOfEpilogue = kSinks | kLse | kKvScales;

// The KV splits that have some of a sequence's keys.
struct SplitRange {
    int first, last;
};

struct SplitSequence {
    Sequence sequence;
    SplitRange range;
};

struct Params {
    Geometry geometry;
    Args args;
    bool aligned; // Whether every head of the four tensors is whole aligned packs.
};

// Each part of the work has a block for each KV head and tile of rows.
struct DecodeSchedule {
    int rows; // The most of a sequence
    IntDivisor blocksPerPart, kvHeads;
    // Either all sequences together are cut into so many splits, or each by itself among the blocks of a cluster.
    IntDivisor splits;
    bool isStreamK;

    int *isDecoded;                // Unless null, a sequence may have more rows. Then nothing is done, and this is 0.
    SplitSequence *splitSequences; // By sequence, or if there are fewer of those by the split in which each starts
    float *partials;               // [split][whether the sequence starts in it][KV head][row]
};

// A row's softmax over some keys is its weighted sum of values, then the maximum score and the total weight.
constexpr int partialFloats(int valueDim) { return valueDim + 8; }

inline constexpr int kCombineThreads = 256, kResidentCombines = 4;
constexpr int combineTeams(int valueDim) { return kCombineThreads / (valueDim / 4); }

// Of the rows of a tile in shared memory, in elements.
constexpr int swizzledPitch(int width, int elementBytes) {
    return (width * elementBytes + kSwizzleBytes - 1) / kSwizzleBytes * kSwizzleBytes / elementBytes;
}

// How the warps of a block divide their tile, in the kernels of mma_kernels.cuh. The head dimensions are padded.
struct MmaTiling {
    int elementBytes, cacheBytes;
    int headDim, valueDim;
    int rowWarps, keyWarps, valueWarps;
    int keysPerWarp;
    int stages;

    constexpr int threads() const { return 32 * rowWarps * keyWarps * valueWarps; }
    constexpr int rows() const { return 16 * rowWarps; }
    constexpr int keys() const { return keyWarps * keysPerWarp; }

    constexpr int queryBytes() const { return rows() * swizzledPitch(headDim, elementBytes) * elementBytes; }
    constexpr int stageBytes() const {
        return keys() * (swizzledPitch(headDim, cacheBytes) + swizzledPitch(valueDim, cacheBytes)) * cacheBytes;
    }
    constexpr int offsetBytes() const { return 2 * keys() * 16; }

    // The results take the place of the tiles. In a cluster, the block's own result follows those of its warps.
    constexpr int sharedBytes(bool inCluster = false) const {
        const int tiles = queryBytes() + stages * stageBytes() + offsetBytes();
        const int results = (keyWarps + (inCluster ? 1 : 0)) * rows() * partialFloats(valueDim) * 4;
        return tiles > results ? tiles : results;
    }

    // That the registers are to leave room for on a multiprocessor.
    constexpr int mostBlocks() const {
        if (threads() > 128) return 1;
        return elementBytes == 2 && valueDim <= 128 && sharedBytes() <= 74 << 10 ? 3 : 2;
    }
};

// For the kernel of wgmma_prefill.cuh.
struct WgmmaTiling {
    static constexpr int kRows = 128;
    static constexpr int kStages = 2;
    static constexpr int kMostBytes = 226 << 10;

    int headDim, valueDim; // Padded to multiples of 64.
    bool hasF8Cache;       // Its tiles pass through stages of their own, and a further warpgroup.

    constexpr int threads() const { return hasF8Cache ? 512 : 384; }
    constexpr int keys() const {
        return headDim + valueDim <= (hasF8Cache ? 256 : 320) && headDim <= 192 && valueDim <= 128 ? 128 : 64;
    }
    constexpr int codeStages() const { return !hasF8Cache ? 0 : (bytesWith(1, 2) <= kMostBytes ? 2 : 1); }
    constexpr int queryStages() const { return bytesWith(2, codeStages()) <= kMostBytes ? 2 : 1; }
    constexpr int sharedBytes() const { return bytesWith(queryStages(), codeStages()); }

    constexpr int bytesWith(int queryStages, int codeStages) const {
        return 2 * queryStages * kRows * headDim + (2 * kStages + codeStages) * keys() * (headDim + valueDim) +
               (hasF8Cache ? 0 : kRows * kSwizzleBytes) + kSwizzlePeriod;
    }
};

struct KvTensorMaps {
    TensorMap k, v; // Over [page][head][token][headDim].
    int keysPerBox; // A power of two
};

} // namespace infini::attention
