// The weights of a block, and how a warp streams its part of them through shared memory.
#pragma once

#include "infiniop/devices/nvidia/cuda/tma.cuh"
#include "infiniop/gemm/row/cuda/params.h"

namespace infini::row {

// A block's units. With an upLine, those of gates and of up projections come in turns.
template <class Source> struct Share {
    int firstUnit, units, halves;
    unsigned stepsOfWarp;

    INFINI_INLINE explicit Share(const Params &params)
        : firstUnit(blockIdx.x * params.units + min(int(blockIdx.x), params.longerBlocks)),
          units(params.units + (blockIdx.x < params.longerBlocks)), halves(params.upLine > 0 ? 2 : 1),
          stepsOfWarp((units * halves * params.steps - 1U) / (blockDim.x / 32) + 1) {}

    INFINI_INLINE int firstLineOf(const Params &params, int unit) const {
        return (firstUnit + (unit >> halves - 1)) * Source::kLines + (unit & halves - 1) * params.upLine;
    }
};

// A warp's place in the list.
struct Cursor {
    int unit, step, left;

    // Returns whether that was the warp's last step of the unit.
    INFINI_INLINE bool advance(int steps) {
        if (++step == steps) step = 0, ++unit;
        return --left == 0 || step == 0;
    }
};

// The copies are TMA's, which can keep the weights from pushing all else out of the L2 cache, or else cp.async's.
template <class Source, int kStages, bool kTma> class Stream {
public:
    // Touches no global memory.
    INFINI_INLINE Stream(const Params &params, const Share<Source> &share, Cursor first, char *stages, Mbarrier *full)
        : params_(params), share_(share), loader_(params), next_(first), stages_(stages), full_(full) {
        loader_.seek(share.firstLineOf(params, first.unit));
        if constexpr (kTma) {
            if (threadIdx.x % 32 < kStages) full[threadIdx.x % 32].reset(1);
            fenceAsyncProxy();
            __syncwarp();
        }
    }

    // The previous kernel may yet write the weights, which the L2 cache sees.
    INFINI_INLINE void prefetch() const {
        const int steps = min(min(params_.prefetchSteps, next_.left), params_.steps - next_.step);
        if (steps > 0 && threadIdx.x % 32 == 0) loader_.prefetch(next_.step, steps);
    }

    // Also waits for the thread's earlier groups of copies.
    INFINI_INLINE void start() {
#pragma unroll 1
        for (int stage = 0; stage < kStages; ++stage) load(stage);
        awaitCopyGroups<kTma ? 0 : kStages>();
    }

    // Calls visit(stage) for the next step.
    template <class Visit> INFINI_INLINE void consume(Visit visit) {
        if constexpr (kTma) {
            full_[stage_].await(round_);
        } else {
            awaitCopyGroups<kStages - 1>();
        }
        __syncwarp();
        visit(stages_ + stage_ * Source::kStageBytes);
        __syncwarp();
        load(stage_);
        if (++stage_ == kStages) stage_ = 0, ++round_;
    }

private:
    INFINI_INLINE void load(int stage) {
        if (next_.left > 0) {
            char *const to = stages_ + stage * Source::kStageBytes;
            if (__builtin_expect(misalignmentOf(params_.weights) != 0, 0)) {
                loader_.copyMisaligned(next_.step, to);
                if constexpr (kTma) full_[stage].arriveIf(threadIdx.x % 32 == 0);
            } else if constexpr (kTma) {
                loader_.copyInBulk(next_.step, to, full_[stage]);
            } else {
                loader_.copyPacks(next_.step, to);
            }
            if (next_.advance(params_.steps)) loader_.seek(share_.firstLineOf(params_, next_.unit));
        }
        if constexpr (!kTma) endCopyGroup();
    }

    const Params &params_;
    const Share<Source> &share_;
    typename Source::Loader loader_;
    Cursor next_;
    char *stages_;
    Mbarrier *full_;
    int stage_ = 0, round_ = 0;
};

} // namespace infini::row
