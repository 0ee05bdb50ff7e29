// The online softmax of a warp's 16 rows, in the layout of mma.cuh: each thread has a share of two of them.
// Scores are kept in units of ln 2, so that the exponential is one instruction.
#pragma once

#include "infiniop/attention/cuda/params.h"
#include "infiniop/devices/nvidia/cuda/math.cuh"
#include "infiniop/devices/nvidia/cuda/mma.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"

namespace infini::attention {

inline constexpr float kLog2E = 1.44269504F;
// Finite, so that a masked score minus it is not NaN.
inline constexpr float kNoMaximum = -3.4e38F;

template <class T> class OnlineSoftmax {
public:
    // For the rows from `firstRow` on in the tile, which see no key from `endKey` on.
    INFINI_INLINE OnlineSoftmax(const Params &params, const RowTile &tile, int kvHead, int firstRow, int endKey) {
        const Geometry &g = params.geometry;
        const auto rowAt = [&](int row) { return tile.firstRow + min(firstRow + row, tile.rows - 1); };
#pragma unroll
        for (int r = 0; r < 2; ++r) {
            const int row = rowAt(ownRow() + 8 * r);
            position_[r] = g.positionOf(tile.sequence, row);
            visible_[r] = min(g.visibleTo(tile.sequence, row), endKey);
            slope_[r] = g.slopeOf(params.args, kvHead, row) * kLog2E;
        }
        scale_ = g.scale * kLog2E;
    }

    // How many keys need no mask and no slope from `firstRow` on, so that their scale is folded into the exponential.
    static INFINI_INLINE int plainKeysOf(const Geometry &g, const RowTile &tile, int firstRow) {
        // Folding rounds a score and the maximum differently, which would show in F32.
        if (!kIsHalf<T> || g.hasSlopes || g.scale <= 0) return 0;
        return g.visibleTo(tile.sequence, tile.firstRow + min(firstRow, tile.rows - 1));
    }

    // Turns dot products with the keys from `firstKey` on into weights.
    template <int kCount> INFINI_INLINE void weigh(Accumulator (&scores)[kCount], int firstKey, bool arePlain) {
        float factor = scale_;
        if (!arePlain) {
            adjust(scores, firstKey + ownColumn());
            factor = 1;
        }
#pragma unroll
        for (int r = 0; r < 2; ++r) {
            float greatest = fmaxf(scores[0][2 * r], scores[0][2 * r + 1]);
#pragma unroll
            for (int i = 1; i < kCount; ++i) greatest = fmaxf(greatest, fmaxf(scores[i][2 * r], scores[i][2 * r + 1]));
            greatest = fmaxf(maximum[r], factor * reduceLanes<4>(greatest, FloatMax()));
            decay_[r] = quickExp2(maximum[r] - greatest);
            maximum[r] = greatest;
            total_[r] *= decay_[r];
#pragma unroll
            for (int i = 0; i < 2 * kCount; ++i) {
                float &score = scores[i / 2][2 * r + i % 2];
                score = quickExp2(fmaf(score, factor, -greatest));
                total_[r] += score;
            }
        }
    }

    // Brings an accumulator of the earlier weights to the scale of the latest ones.
    template <int kCount> INFINI_INLINE void rescale(Accumulator (&acc)[kCount]) const {
#pragma unroll
        for (int i = 0; i < 4 * kCount; ++i) acc[i / 4][i % 4] *= decay_[i % 4 / 2];
    }

    // All lanes take part.
    INFINI_INLINE float total(int r) const { return reduceLanes<4>(total_[r], Plus()); }

    float maximum[2] = {kNoMaximum, kNoMaximum};

private:
    template <int kCount> INFINI_INLINE void adjust(Accumulator (&scores)[kCount], int ownKey) const {
#pragma unroll
        for (int r = 0; r < 2; ++r) {
            const float distance = float(ownKey - position_[r]);
            const int room = visible_[r] - ownKey;
#pragma unroll
            for (int i = 0; i < 2 * kCount; ++i) {
                const int key = i / 2 * 8 + i % 2;
                float &score = scores[i / 2][2 * r + i % 2];
                score =
                    key < room ? fmaf(slope_[r], distance + float(key), score * scale_) : __int_as_float(0xFF800000);
            }
        }
    }

    int position_[2], visible_[2];
    float scale_, slope_[2];
    float total_[2] = {}, decay_[2];
};

} // namespace infini::attention
