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
inline constexpr int kGemvRows = 16;
inline constexpr int kMostWarps = 16;
inline constexpr int kPacksPerStep = 16; // Of a row of x.
inline constexpr int kPadding = 4;       // Of a row of partials in shared memory.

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
