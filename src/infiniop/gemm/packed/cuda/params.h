#pragma once

#include "infiniop/devices/nvidia/cuda/divisor.h"
#include "infiniop/devices/nvidia/cuda/tensor_map.h"
#include "infiniop/gemm/packed/spec-device.h"

namespace infini::packed {

struct Params {
    GemmSpec spec;
    Args args;
    Divisor blocksPerTile;
    bool aligned; // Whether the rows of x and y and the columns of weights are whole aligned packs, if not in tables.
};

// gemv.cuh
enum class Alignment : int {
    kAligned,
    kMisaligned,
    kEither
}; // What a kernel has loops for: whole packs, or any address.
inline constexpr int kGemvRows = 16;
inline constexpr int kMostWarps = 16;
inline constexpr int kPacksPerStep = 16; // Of a row of x.
inline constexpr int kPadding = 4;       // Of a row of partials in shared memory.

// A strip is the part of Marlin's weights that a warp decodes at a time.
inline constexpr int kStripK = 128, kStripWidth = 64;
inline constexpr int kStripWarps = 8, kStripStages = 4; // At most.

// gemv_tma.cuh. A stage has a strip for each warp; its parts start at these offsets, after the codes.
struct StripPipeline {
    int across, turns; // The warps that lie side by side, a power of two, and those that follow each other along k.
    int splits;        // The blocks of a cluster, which split K.
    int stages;
    int xOffset, scalesOffset, zerosOffset, stageBytes;
    int bytesBesideZeros, bytesOfZeros; // That a stage receives.
};

// The weights' are over [tile of columns][rows of a tile][bytes], and x is over [part of k][row][k].
struct StripMaps {
    TensorMap codes, scales, zeros, x;
};

// gemm.cuh
inline constexpr int kTileRows = 128, kTileColumns = 256, kTileThreads = 256;
inline constexpr int kStageBytes = (kTileRows + kTileColumns) * kSwizzleBytes;

// gemm_f32.cuh, whose warps each have this many rows and columns.
inline constexpr int kFloatRows = 8, kFloatColumns = 4, kFloatThreads = 128;

inline constexpr int kConvertThreads = 256;
inline constexpr int kExpandedPacks = 4; // By a thread.

struct ExpandParams {
    Format format;
    Weights weights;
    void *y;
    Divisor across; // The packs, octets or tiles in a line of y.
    long long count;
    bool aligned;
};

// A block repacks this many rows and columns.
inline constexpr int kRepackedK = 128, kRepackedWidth = 256;

} // namespace infini::packed
