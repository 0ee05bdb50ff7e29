// The tiles that a persistent block takes, and the pipeline that brings their operands.
#pragma once

#include "infiniop/devices/nvidia/cuda/tma.cuh"
#include "infiniop/gemm/mixed/cuda/params.h"

namespace infini::mixed {

struct Work {
    int firstRow, rows;
    int firstPanel, panels;
    int split, firstChunk, chunks;
};

// Row tiles follow each other in bands, so that the blocks that run together share both operands in the L2 cache.
template <int kRows> INFINI_INLINE Work workAt(const Params &params, unsigned index) {
    constexpr unsigned kBand = 16;
    const Tiling &tiling = params.tiling;
    unsigned rowTile = 0, across = index;
    if (tiling.rowTiles > 1) { // A GEMV has no time for divisions.
        const unsigned perRowTile = tiling.columnTiles * tiling.splits;
        const unsigned top = index / (kBand * perRowTile) * kBand, height = min(kBand, tiling.rowTiles - top);
        across = (index - top * perRowTile) / height;
        rowTile = top + (index - top * perRowTile) % height;
    }
    const unsigned columnTile = tiling.splits > 1 ? across / tiling.splits : across;
    Work work;
    work.firstRow = rowTile * kRows;
    work.rows = min(kRows, params.rows - work.firstRow);
    work.firstPanel = columnTile * tiling.across;
    work.panels = min(tiling.across, params.extents.panels() - work.firstPanel);
    work.split = across - columnTile * tiling.splits;
    work.firstChunk = work.split * tiling.chunksPerSplit;
    work.chunks = min(tiling.chunksPerSplit, params.extents.chunks() - work.firstChunk);
    return work;
}

struct Barriers {
    Mbarrier full[kMostStages], empty[kMostStages];
};

// A warp's position in the stages, which it passes in turn.
class Cursor {
public:
    INFINI_INLINE Cursor(const Tiling &tiling, Barriers &barriers, char *stages)
        : tiling_(tiling), barriers_(barriers), stages_(stages) {}

    INFINI_INLINE char *awaitEmpty() const {
        barriers_.empty[stage_].await(round_ - 1);
        return stages_ + stage_ * tiling_.stageBytes;
    }
    INFINI_INLINE char *awaitFull() const {
        full().await(round_);
        return stages_ + stage_ * tiling_.stageBytes;
    }
    INFINI_INLINE Mbarrier &full() const { return barriers_.full[stage_]; }

    // Returns the stage that it leaves.
    INFINI_INLINE int advance() {
        const int left = stage_++;
        if (stage_ == tiling_.stages) stage_ = 0, ++round_;
        return left;
    }
    // By a warp whose lanes have all finished with the stage. A negative one stands for none.
    INFINI_INLINE void release(int stage) const { barriers_.empty[stage].arriveIf(threadIdx.x % 32 == 0 && stage >= 0); }

private:
    const Tiling &tiling_;
    Barriers &barriers_;
    char *stages_;
    int stage_ = 0, round_ = 0;
};

// Where a consumer warp is among those of its block.
struct Seat {
    int panel, turn;
};

} // namespace infini::mixed
