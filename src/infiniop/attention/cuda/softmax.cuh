// The online softmax of a warp's 16 rows, in the layout of mma.cuh: each thread has a share of two of them.
// Scores are kept in units of ln 2, so that the exponential is one instruction.
#pragma once

#include "infiniop/attention/cuda/masks.cuh"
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

struct ModifiedRow {
    int head, sequence;
};
// Generated from the user's expression.
INFINI_INLINE float modifiedScore(const Params &params, ModifiedRow row, float score, int position, int key);

template <class T, unsigned kMay> class OnlineSoftmax {
public:
    // For the rows from `firstRow` on in the tile, which see no key from `endKey` on.
    INFINI_INLINE OnlineSoftmax(const Params &params, const RowTile &tile, int kvHead, int firstRow, int endKey)
        : params_(params) {
        const Geometry &g = params.geometry;
        const auto rowAt = [&](int row) { return tile.firstRow + min(firstRow + row, tile.rows - 1); };
#pragma unroll
        for (int r = 0; r < 2; ++r) {
            RowScores<kMay> &row = rows_[r] =
                g.scoresOf<kMay>(params.args, tile.sequence, kvHead, rowAt(ownRow() + 8 * r));
            row.range.end = min(row.range.end, endKey);
            if constexpr (!kHasVariantScores) row.slope *= kLog2E;
            if constexpr ((kMay & kScoreModifier) != 0)
                modified_[r] = {g.headOf(kvHead, rowAt(ownRow() + 8 * r)), tile.sequence.index};
        }
        keys_ = tile.sequence.keys;
        scale_ = rows_[0].scale * kLog2E;
        // Folding it into the exponential rounds a score and the maximum differently, which would show in F32.
        foldsScale_ = !kMayScaleFirst || (kIsHalf<T> && !g.hasSlopes && rows_[0].scale > 0);
        if constexpr ((kMay & kSoftcap) != 0) {
            cap_ = g.variants.softcap;
            scaleOverCap_ = rows_[0].scale / cap_;
            scale_ = cap_ * kLog2E;
        }
    }

    // The keys that need no mask and no slope in so many rows from `firstRow` on.
    INFINI_INLINE KeyRange plainKeysOf(const Geometry &g, const RowTile &tile, int firstRow, int rows) const {
        if (!foldsScale_ || (kMay & (kBias | kMask | kScoreModifier)) != 0) return {0, 0};
        const int first = min(firstRow, tile.rows - 1);
        KeyRange keys = g.commonRangeOf<kMay>({tile.sequence, tile.firstRow + first, min(rows, tile.rows - first)});
        if (g.has<kMay>(kTreeMask)) keys.end = min(keys.end, tile.sequence.keys - tile.sequence.queries);
        return keys;
    }

    // Turns dot products with the keys from `firstKey` on into weights.
    template <int kCount> INFINI_INLINE void weigh(Accumulator (&scores)[kCount], int firstKey, bool arePlain) {
        findMaxima(scores, firstKey, arePlain);
        exponentiate<0, kCount>(scores);
    }

    // The same in two parts.
    template <int kCount> INFINI_INLINE void findMaxima(Accumulator (&scores)[kCount], int firstKey, bool arePlain) {
        if constexpr ((kMay & kSoftcap) != 0) {
#pragma unroll
            for (int i = 0; i < 4 * kCount; ++i) scores[i / 4][i % 4] = tanhOf(scores[i / 4][i % 4] * scaleOverCap_);
        }
        if (!arePlain) adjust(scores, firstKey + ownColumn());
        if constexpr ((kMay & kMask) != 0)
            hideMaskedKeys(scores, {rows_[0].mask, rows_[1].mask}, rows_[0].maskStride, firstKey, keys_);
        factor_ = arePlain || (foldsScale_ && !kHasVariantScores) ? scale_ : 1;
#pragma unroll
        for (int r = 0; r < 2; ++r) {
            float greatest = fmaxf(scores[0][2 * r], scores[0][2 * r + 1]);
#pragma unroll
            for (int i = 1; i < kCount; ++i) greatest = fmaxf(greatest, fmaxf(scores[i][2 * r], scores[i][2 * r + 1]));
            greatest = fmaxf(maximum[r], factor_ * reduceLanes<4>(greatest, FloatMax()));
            if (kIsLazy && greatest <= maximum[r] + kSlack) greatest = maximum[r];
            decay_[r] = quickExp2(maximum[r] - greatest);
            maximum[r] = greatest;
            total_[r] *= decay_[r];
            if constexpr ((kMay & kCompensated) != 0) settled_[r] *= decay_[r];
        }
    }
    template <int kFirst, int kEnd, int kCount> INFINI_INLINE void exponentiate(Accumulator (&scores)[kCount]) {
#pragma unroll
        for (int r = 0; r < 2; ++r) {
#pragma unroll
            for (int i = 2 * kFirst; i < 2 * kEnd; ++i) {
                float &score = scores[i / 2][2 * r + i % 2];
                score = quickExp2(fmaf(score, factor_, -maximum[r]));
                total_[r] += score;
            }
            if constexpr ((kMay & kCompensated) != 0) settle(settled_[r], total_[r]);
        }
    }

    // Brings an accumulator of the earlier weights to the scale of the latest ones.
    template <int kCount> INFINI_INLINE void rescale(Accumulator (&acc)[kCount]) const {
        if (kIsLazy && __all_sync(~0U, decay_[0] == 1 && decay_[1] == 1)) return;
#pragma unroll
        for (int i = 0; i < 4 * kCount; ++i) acc[i / 4][i % 4] *= decay_[i % 4 / 2];
    }

    // All lanes take part.
    INFINI_INLINE float total(int r) const {
        return reduceLanes<4>((kMay & kCompensated) != 0 ? settled_[r] + total_[r] : total_[r], Plus());
    }

    float maximum[2] = {kNoMaximum, kNoMaximum};

private:
    static constexpr bool kHasVariantScores = (kMay & kPerScore & ~(kSoftcap | kMask)) != 0;
    static constexpr bool kMayScaleFirst = !kIsHalf<T> || (kMay & (kScalesFirst | kKvScales)) != 0;

    // Decoding F8 leaves no instructions to spare. There a score may exceed the maximum by kSlack before the maximum
    // follows, so that most steps rescale nothing.
    static constexpr bool kIsLazy = kIsHalf<T> && (kMay & kF8Cache) != 0;
    static constexpr float kSlack = 6;

    static INFINI_INLINE float tanhOf(float x) {
        if constexpr (!kIsHalf<T>) return tanhf(x);
#if __CUDA_ARCH__ == 900
        // PTX promises 11 bits, too few under a cap of 50, but this architecture gives 16 for every input.
        asm("tanh.approx.f32 %0, %0;" : "+f"(x));
        return x;
#else
        const float square = x * x, nearZero = x * fmaf(square, fmaf(square, 2.0F / 15, -1.0F / 3), 1);
        return square < 0x1p-6F ? nearZero : 1 - __fdividef(2, quickExp2(2 * kLog2E * x) + 1);
#endif
    }

    INFINI_INLINE float scoreOf(int r, float dot, int key) const {
        const RowScores<kMay> &row = rows_[r];
        bool isHidden = !row.range.has(key);
        if constexpr ((kMay & kTreeMask) != 0) isHidden = isHidden || row.isOutsideTree(key);
        float score = dot * ((kMay & kSoftcap) != 0 ? cap_ : row.scale) + row.alibiOf(key);
        if constexpr ((kMay & kBias) != 0) {
            const float bias = loadBias(row, key);
            isHidden |= bias == hiddenScore();
            score += bias;
        }
        if constexpr ((kMay & kScoreModifier) != 0)
            score = modifiedScore(params_, modified_[r], score, row.position, key);
        if (isHidden) score = hiddenScore();
        if constexpr ((kMay & (kBias | kScoreModifier)) == 0) return score * kLog2E;
        // The lowest finite score must not overflow in the change of units, and so hide its key.
        return score != hiddenScore() && score * kLog2E < kNoMaximum ? kNoMaximum : score * kLog2E;
    }

    template <int kCount> INFINI_INLINE void adjust(Accumulator (&scores)[kCount], int ownKey) const {
        const auto forEach = [&](auto adjusted) {
#pragma unroll
            for (int i = 0; i < 4 * kCount; ++i)
                scores[i / 4][i % 4] = adjusted(i % 4 / 2, i / 4 * 8 + i % 2, scores[i / 4][i % 4]);
        };
        if constexpr (kHasVariantScores) {
            forEach([&](int r, int key, float dot) { return scoreOf(r, dot, ownKey + key); });
        } else {
            if constexpr (kMayScaleFirst) {
                if (!foldsScale_) {
                    forEach([&](int r, int key, float dot) {
                        return fmaf(rows_[r].slope, float(ownKey - rows_[r].position) + float(key), dot * scale_);
                    });
                }
            }
            forEach([&](int r, int key, float score) {
                const bool isEarly = (kMay & (kWindow | kChunks)) != 0 && key < rows_[r].range.first - ownKey;
                return !isEarly && key < rows_[r].range.end - ownKey ? score : hiddenScore();
            });
        }
    }

    const Params &params_;
    RowScores<kMay> rows_[2];
    ModifiedRow modified_[2];
    bool foldsScale_;
    int keys_;
    float scale_, factor_, cap_, scaleOverCap_;
    float total_[2] = {}, settled_[2] = {}, decay_[2];
};

} // namespace infini::attention
