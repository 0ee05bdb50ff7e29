// The tiles that a persistent block takes, and the pipeline that brings their operands.
#pragma once

#include "infiniop/devices/nvidia/cuda/tma.cuh"
#include "infiniop/gemm/cuda/scheduler.cuh"
#include "infiniop/gemm/mixed/cuda/params.h"

namespace infini::mixed {

using gemm::Tile;

INFINI_INLINE int firstPanelOf(const Tile &tile) { return unsigned(tile.place) / kPanel; }
INFINI_INLINE int panelsOf(const Params &params, const Tile &tile) {
    return min(params.blocking.across, params.extents.panels() - firstPanelOf(tile));
}

// Calls visit(tile) for each of the block's tiles. With one matrix the first does not depend on the previous kernel,
// and meanwhile(tile) is called before that has ended.
template <Scope kScope, class Meanwhile, class Visit>
INFINI_INLINE void forEachTile(const gemm::Tiling &tiling, Meanwhile meanwhile, Visit visit) {
    if constexpr (kScope == Scope::kOneWave) {
        const gemm::Schedule &s = tiling.schedule;
        const int across = s.splits > 1 ? blockIdx.x / s.splits : blockIdx.x, split = blockIdx.x - across * s.splits;
        const int first = split * s.stepsPerSplit;
        const Tile tile{
            0, 0, tiling.rows.count, across * s.tilePlaces, split, first, min(s.stepsPerSplit, s.steps - first)};
        meanwhile(tile);
        awaitPreviousKernel();
        visit(tile);
    } else {
        gemm::TileScheduler scheduler(tiling);
        if constexpr (kScope == Scope::kGeneral) awaitPreviousKernel();
#pragma unroll 1
        for (bool isFirst = kScope != Scope::kGeneral;; isFirst = false) {
            const Tile tile = scheduler.next();
            if (isFirst) {
                meanwhile(tile);
                awaitPreviousKernel();
            }
            if (tile.count == 0) return;
            visit(tile);
        }
    }
}

struct Control {
    Mbarrier full[kMostStages], empty[kMostStages];
    Pack<U32> zeros;
};
static_assert(sizeof(Control) == kControlBytes);

// A warp's position in the stages, which it passes in turn.
class Cursor {
public:
    INFINI_INLINE Cursor(const Blocking &blocking, char *stages) : blocking_(blocking), stages_(stages) {}

    INFINI_INLINE Control &control() const { return reinterpret_cast<Control *>(stages_)[-1]; }
    INFINI_INLINE Mbarrier &full() const { return control().full[stage_]; }

    INFINI_INLINE char *awaitEmpty() const {
        control().empty[stage_].await(round_ - 1);
        return stages_ + stage_ * blocking_.stageBytes;
    }
    INFINI_INLINE char *awaitFull() const {
        full().await(round_);
        return stages_ + stage_ * blocking_.stageBytes;
    }

    // Returns the stage that it leaves.
    INFINI_INLINE int advance() {
        const int left = stage_++;
        if (stage_ == blocking_.stages) stage_ = 0, ++round_;
        return left;
    }
    // By a warp whose lanes have all finished with the stage. A negative one stands for none.
    INFINI_INLINE void release(int stage) const {
        control().empty[stage].arriveIf(threadIdx.x % 32 == 0 && stage >= 0);
    }

private:
    const Blocking &blocking_;
    char *stages_;
    int stage_ = 0, round_ = 0;
};

// Where a consumer warp is among those of its block.
struct Seat {
    int panel, turn;
};

} // namespace infini::mixed
