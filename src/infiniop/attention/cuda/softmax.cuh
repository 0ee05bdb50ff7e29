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

// Moves what has gathered in `pending` to `total`, and leaves what that sum could not hold.
INFINI_INLINE void settle(float &total, float &pending) {
    const float sum = total + pending;
    pending = isfinite(sum) ? pending - (sum - total) : 0;
    total = sum;
}

// The variants that change no score and no key range.
inline constexpr unsigned kLeavesScores = kSinks | kLse | kPackedKeys | kCompensated;

template <class T, unsigned kMay> class OnlineSoftmax {
public:
    // For the rows from `firstRow` on in the tile, which see no key from `endKey` on.
    INFINI_INLINE OnlineSoftmax(const Params &params, const RowTile &tile, int kvHead, int firstRow, int endKey) {
        const Geometry &g = params.geometry;
        const auto rowAt = [&](int row) { return tile.firstRow + min(firstRow + row, tile.rows - 1); };
#pragma unroll
        for (int r = 0; r < 2; ++r) {
            RowScores<kMay> &row = rows_[r] =
                g.scoresOf<kMay>(params.args, tile.sequence, kvHead, rowAt(ownRow() + 8 * r));
            row.range.end = min(row.range.end, endKey);
            if constexpr (!kHasVariantScores) row.slope *= kLog2E;
        }
        scale_ = rows_[0].scale * kLog2E;
        if constexpr ((kMay & kSoftcap) != 0) {
            cap_ = g.variants.softcap;
            scaleOverCap_ = rows_[0].scale / cap_;
        }
    }

    // The keys that need no mask and no slope in so many rows from `firstRow` on. Without a soft cap, their scale is
    // folded into the exponential.
    INFINI_INLINE KeyRange plainKeysOf(const Geometry &g, const RowTile &tile, int firstRow, int rows) const {
        // Folding rounds a score and the maximum differently, which would show in F32.
        if (!kIsHalf<T> || (kMay & (kBias | kMask)) != 0 || g.hasSlopes || !(rows_[0].scale > 0)) return {0, 0};
        const int first = min(firstRow, tile.rows - 1);
        KeyRange keys = g.commonRangeOf<kMay>({tile.sequence, tile.firstRow + first, min(rows, tile.rows - first)});
        if (g.has<kMay>(kTreeMask)) keys.end = min(keys.end, tile.sequence.keys - tile.sequence.queries);
        return keys;
    }

    // Turns dot products with the keys from `firstKey` on into weights.
    template <int kCount> INFINI_INLINE void weigh(Accumulator (&scores)[kCount], int firstKey, bool arePlain) {
        float factor = scale_;
        if (!arePlain) {
            adjust(scores, firstKey + ownColumn());
            factor = 1;
        } else if constexpr ((kMay & kSoftcap) != 0) {
#pragma unroll
            for (int i = 0; i < 4 * kCount; ++i) scores[i / 4][i % 4] = scaledOrCapped(scores[i / 4][i % 4]);
            factor = kLog2E;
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
            if constexpr ((kMay & kCompensated) != 0) settle(settled_[r] *= decay_[r], total_[r]);
        }
    }

    // Brings an accumulator of the earlier weights to the scale of the latest ones.
    template <int kCount> INFINI_INLINE void rescale(Accumulator (&acc)[kCount]) const {
#pragma unroll
        for (int i = 0; i < 4 * kCount; ++i) acc[i / 4][i % 4] *= decay_[i % 4 / 2];
    }

    // All lanes take part.
    INFINI_INLINE float total(int r) const {
        return reduceLanes<4>((kMay & kCompensated) != 0 ? settled_[r] + total_[r] : total_[r], Plus());
    }

    float maximum[2] = {kNoMaximum, kNoMaximum};

private:
    static constexpr bool kHasVariantScores = (kMay & ~kLeavesScores) != 0;

    // In natural units. The hardware's tanh has 11 bits, which a cap of 50 would leave too few of.
    INFINI_INLINE float scaledOrCapped(float dot) const {
        if constexpr ((kMay & kSoftcap) == 0) return dot * rows_[0].scale;
        const float x = dot * scaleOverCap_, square = x * x;
        if constexpr (!kIsHalf<T>) return cap_ * tanhf(x);
        const float nearZero = x * fmaf(square, fmaf(square, 2.0F / 15, -1.0F / 3), 1);
        return cap_ * (square < 0x1p-6F ? nearZero : 1 - __fdividef(2, quickExp2(2 * kLog2E * x) + 1));
    }

    INFINI_INLINE float scoreOf(const RowScores<kMay> &row, float dot, int key) const {
        if (!row.range.has(key) || row.isMasked(key)) return hiddenScore();
        const float bias = row.biasOf(key);
        if constexpr ((kMay & kBias) == 0) return (scaledOrCapped(dot) + row.alibiOf(key)) * kLog2E;
        // The lowest finite bias must not overflow in the change of units, and so hide its key.
        const float score = (scaledOrCapped(dot) + row.alibiOf(key) + bias) * kLog2E;
        return bias == hiddenScore() ? bias : (score < kNoMaximum ? kNoMaximum : score);
    }

    template <int kCount> INFINI_INLINE void adjust(Accumulator (&scores)[kCount], int ownKey) const {
#pragma unroll
        for (int r = 0; r < 2; ++r) {
            const RowScores<kMay> &row = rows_[r];
            const float distance = float(ownKey - row.position);
            const int room = row.range.end - ownKey;
#pragma unroll
            for (int i = 0; i < 2 * kCount; ++i) {
                const int key = i / 2 * 8 + i % 2;
                float &score = scores[i / 2][2 * r + i % 2];
                if constexpr (kHasVariantScores) {
                    score = scoreOf(row, score, ownKey + key);
                } else {
                    score = key < room ? fmaf(row.slope, distance + float(key), score * scale_) : hiddenScore();
                }
            }
        }
    }

    RowScores<kMay> rows_[2];
    float scale_, cap_, scaleOverCap_;
    float total_[2] = {}, settled_[2] = {}, decay_[2];
};

} // namespace infini::attention
