#pragma once

#include "infiniop/devices/nvidia/cuda/tensor_map.h"
#include "infiniop/gemm/cuda/tiles.h"

namespace infini::scaled {

// A step of K is 128 bytes of each row of weights, which in F8 is one block of scales.
inline constexpr int kTilePlaces = 128;
inline constexpr int kWeightStageBytes = kTilePlaces * kSwizzleBytes;

struct Params {
    gemm::Tiling tiling;
    const char *x, *weights;
    long long xPitch, weightPitch, matrixStride; // In bytes.
    int sizeK;
    gemm::Scales xBlocks, weightBlocks; // Scales that change along K. Any others are among the terms.
};

inline constexpr int kGemvRows = 8, kGemvPlaces = 8, kGemvLoads = 4, kMostGemvWarps = 12;

inline constexpr int kRowSourceLines = 4, kRowSourceLineBytes = 512; // Of a step.

inline constexpr int kMmaThreads = 256;

inline constexpr int kWgmmaThreads = 384, kMostStages = 12;

// Of the wgmma kernel. All but kWide swap the operands: the weights are wgmma's 64 rows, and its width is the tile's
// number of rows, so that few rows waste nothing.
enum class Mainloop : int {
    kHalves,   // 16-bit weights, and up to 256 rows.
    kPromoted, // F8 weights, and up to 128 rows. Each step's sums are scaled and added in F32.
    kWide,     // The same for F8 by F8 and up to 256 rows, whose scales are cheaper on the left.
    kTall,     // kHalves for up to 288 rows, so that a group a little above 256 still reads its weights once.
};

constexpr int mostRowsOf(Mainloop mainloop) {
    return mainloop == Mainloop::kPromoted ? 128 : (mainloop == Mainloop::kTall ? 288 : 256);
}
// Of a tile's table of the weights' scales.
inline constexpr int kMostTableSteps = 224;
// Bounds the static shared memory.
constexpr int controlBytesOf(Mainloop mainloop) {
    return mainloop == Mainloop::kPromoted ? 31 << 10 : (mainloop == Mainloop::kTall ? 18 << 10 : 30600);
}
// Of a stage's scales of x. A copy of them may start and end at a whole pack.
constexpr int rowScaleBytesOf(int tileRows) { return 4 * tileRows + 16; }

struct WgmmaParams {
    TensorMap x, weights, y;
    int stages, stageBytes;
    int boxRows;         // Of x
    int groupsOfEight;   // With a gate, from one matrix to the next in the map's last coordinate.
    bool streamsWeights; // Whether each is read about once, and should leave the L2 cache first.
    bool hasScaleTable;  // Whether a tile's gates have one scale in each step, and so have its other places.
    bool storesByTma;    // Whether y has a map, if the mainloop is kWide and the form kHalf.
    unsigned *claimed;   // Counts the items after each cluster's first. If it is null, clusters take them in turns.
};

} // namespace infini::scaled
