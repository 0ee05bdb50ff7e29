#pragma once

#include "infiniop/devices/nvidia/cuda/divisor.h"
#include "infiniop/devices/nvidia/cuda/tensor_map.h"
#include "infiniop/gemm/packed/tiles-device.h"

namespace infini::packed {

struct Params {
    Geometry geometry;
    Args args;
    Divisor blocksPerTile;
    bool aligned; // Whether the rows of x and y and the columns of weights are whole aligned packs, if not in tables.
};

// The kernel for few rows.
inline constexpr int kFewRows = 16;
inline constexpr int kMostWarps = 16;
inline constexpr int kPacksPerStep = 16; // Of a row of x.
inline constexpr int kPadding = 4;       // Of a row of sums in shared memory.

// A strip is the part of Marlin's weights that a warp decodes at a time.
inline constexpr int kStripDepth = 128, kStripWidth = 64;
inline constexpr int kStripWarps = 8, kStripStages = 4; // At most.

// The kernel that streams strips. A stage has one for each warp; its parts start at these offsets, after the codes.
struct StripRing {
    int across, turns; // The warps that lie side by side, a power of two, and those that follow each other along k.
    int splits;        // The blocks of a cluster, which divide k.
    int stages;
    int xOffset, scalesOffset, zerosOffset, stageBytes;
    int bytesBesideZeros, bytesOfZeros; // That a stage receives.
};

// The weights' are over [tile of columns][rows of a tile][bytes], and x is over [part of k][row][k].
struct StripMaps {
    TensorMap codes, scales, zeros, x;
};

// The kernel for many rows.
inline constexpr int kTileRows = 128, kTileColumns = 256, kTileThreads = 256;
inline constexpr int kStageBytes = (kTileRows + kTileColumns) * kSwizzleBytes;

// The kernel for F32, whose warps each have this many rows and columns.
inline constexpr int kFloatRows = 8, kFloatColumns = 4, kFloatThreads = 128;

inline constexpr int kConvertThreads = 256;
inline constexpr int kExpandedPacks = 4; // By a thread.

struct ExpandParams {
    Format format;
    Matrix matrix;
    void *y;
    Divisor across; // The packs, octets or tiles in a line of y.
    long long count;
    bool aligned;
};

// A block repacks this many rows and columns.
inline constexpr int kRepackedDepth = 128, kRepackedWidth = 256;

} // namespace infini::packed
