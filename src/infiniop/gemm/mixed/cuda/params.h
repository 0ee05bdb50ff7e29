#pragma once

#include "infiniop/devices/nvidia/cuda/divisor.h"
#include "infiniop/devices/nvidia/cuda/tensor_map.h"
#include "infiniop/gemm/cuda/tiles.h"
#include "infiniop/gemm/mixed/codes-device.h"

namespace infini::mixed {

// The mainloops. kLoneRow is kMma for tiles of one row.
enum class Method : int { kLoneRow, kMma, kWgmma };

// What a kernel has code for. The first two have one matrix, and no activation or residual. kOneWave also has one tile
// of rows and a block for each item: without the scheduler, a small GEMM is a microsecond or two faster.
enum class Scope : int { kOneWave, kOneMatrix, kGeneral };

inline constexpr int kProducerWarps = 4, kProducerThreads = 32 * kProducerWarps;
inline constexpr int kMostStages = 8, kMostWarps = 16;
inline constexpr int kRowBytes = 2 * kChunk;                        // Of x, in a chunk.
inline constexpr int kControlBytes = 16 * kMostStages + kPackBytes; // Before the stages.

// Of a block whose tiles have that many rows, as the registers allow.
constexpr int mostWarpsOf(int tileRows) { return tileRows <= 16 ? kMostWarps : 8; }

// The epilogue passes a tile through shared memory in pieces of this many rows, each with this many floats of padding.
constexpr int pieceRowsOf(int tileRows) { return tileRows < 16 ? tileRows : 16; }
inline constexpr int kPiecePadding = 4;

// What the pointers mean is up to the source of weights.
struct Weights {
    const void *codes, *scales, *zeros;
};

// Of one matrix.
struct Extents {
    int columns, sizeK;
    int groups, groupSize;
    long long matrixBytes; // From one of a stack to the next, for a source that cannot tell.

    constexpr int panels() const { return (columns + kPanel - 1) / kPanel; }
    constexpr int chunks() const { return (sizeK + kChunk - 1) / kChunk; }
};

// A stage of the pipeline has `turns` chunks of x, and then the weights of each consumer warp.
struct Blocking {
    int across, turns; // The warps that lie side by side, a panel each, and those that follow each other along k.
    int stages, stageBytes;
    int prefetchBytes; // Of each panel's weights, while the previous kernel still runs.

    constexpr int warps() const { return across * turns; }
};

// The schedule's steps are chunks.
struct Params {
    TensorMap map; // For a source that wants one.
    Blocking blocking;
    Extents extents;
    Weights weights;
    const void *x;
    unsigned xPitchBytes; // The rows of x are whole aligned packs,
    int width;            // and count as zero beyond this.
    float alpha;
    int upPanel;         // If the gates come first, where the up projections start. Otherwise 0.
    bool readsPositions; // Whether x has a row for each position, whatever the mode.
    bool writesPacks;    // Whether a lane's sums need only rounding to be aligned packs of y.
    gemm::Tiling tiling;

    // Tiles take a panel of gates and one of up projections in turns.
    constexpr int panelOf(int index) const { return upPanel > 0 ? (index >> 1) + (index & 1) * upPanel : index; }
};

// rows.cuh
inline constexpr int kRowThreads = 256;
inline constexpr int kTermsOfF32 = 3;

struct Staging {
    void *y;
    const void *x;
    const int *order; // Of the first matrix: the column of x for each of y, or -1. With one, y's rows are positions.
    long long xPitch, packs, matrixBytes;
    Divisor packsPerRow;
    int width;        // Of x
    bool interleaves; // Whether in every 32 of a row, place 16 s + 8 h + 2 t + o has the column 8 t + 4 o + 2 s + h.
    gemm::RowGroups rows;
};

} // namespace infini::mixed
