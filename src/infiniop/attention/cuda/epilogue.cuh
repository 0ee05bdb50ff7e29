// Combines partial softmaxes, normalises them and stores the rows of out.
#pragma once

#include "infiniop/attention/cuda/softmax.cuh"

namespace infini::attention {

// Writes a row of out from its accumulator.
template <class T, unsigned kMay> class OutputRow {
public:
    // One of a row's threads `leads`, and writes its log-sum-exp.
    INFINI_INLINE OutputRow(const Params &params, const Sequence &sequence, int kvHead, int row, float maximum,
                            float total, bool leads)
        : params_(params), data_(static_cast<T *>(params.args.out) +
                                 params.geometry.offsetOfRow(params.geometry.out, sequence, kvHead, row)) {
        const Geometry &g = params.geometry;
        float weight = g.vScaleOf<kMay>(params.args, kvHead);
        if (g.has<kMay>(kSinks)) {
            const float sink = g.sinkOf<kMay>(params.args, kvHead, row) * kLog2E;
            const float greatest = fmaxf(maximum, sink), decay = quickExp2(maximum - greatest);
            total = fmaf(total, decay, quickExp2(sink - greatest));
            maximum = greatest;
            weight *= decay;
        }
        factor_ = total == 0 ? 0 : weight / total;
        if (g.has<kMay>(kLse) && leads)
            g.lseOf(params.args, sequence, kvHead, row) = fmaf(maximum, 1 / kLog2E, logf(total));
    }

    // The column is even.
    INFINI_INLINE void storePair(int column, float first, float second) const {
        if constexpr (kIsHalf<T>) {
            if (params_.aligned && column < params_.geometry.valueDim)
                return void(*reinterpret_cast<U32 *>(data_ + column) = narrowPair<T>(scaled(first), scaled(second)));
        }
        if (column < params_.geometry.valueDim) data_[column] = narrow<T>(scaled(first));
        if (column + 1 < params_.geometry.valueDim) data_[column + 1] = narrow<T>(scaled(second));
    }

    // By all lanes, each with its share of row `r` of a warp's accumulator. A quad trades pairs until each lane has a
    // pack.
    template <int kCount>
    INFINI_INLINE void storeFromQuad(const Accumulator (&acc)[kCount], int r, bool exists, int firstColumn = 0) const {
        const int lane = threadIdx.x % 4;
#pragma unroll
        for (int first = 0; first < kCount; first += 4) {
            Pack<T> pack = Pack<T>::from([&](int i) { return scaled(acc[first + i / 2][2 * r + i % 2]); });
            transposeQuad(pack.words);
            const int column = firstColumn + 8 * (first + lane);
            if (exists && column < params_.geometry.valueDim) storeAligned(pack, data_ + column);
        }
    }

private:
    // A row that saw no key is 0, whatever its accumulator holds.
    INFINI_INLINE float scaled(float sum) const { return factor_ == 0 ? 0 : sum * factor_; }

    const Params &params_;
    T *data_;
    float factor_;
};

// Four columns of a partial softmax, laid out as partialFloats() says, into which others are merged.
template <int kValueDim> struct PartialColumns {
    static constexpr int kPerRow = kValueDim / 4;

    INFINI_INLINE explicit PartialColumns(int index) : column(index * 4) {}

    INFINI_INLINE void absorb(const float *partial) {
        const float4 more = *reinterpret_cast<const float4 *>(partial + column);
        const float2 weights = *reinterpret_cast<const float2 *>(partial + kValueDim);
        const float greatest = fmaxf(maximum, weights.x);
        const float mine = quickExp2(maximum - greatest);
        const float theirs = quickExp2(weights.x - greatest);
        const auto mix = [&](float a, float b) { return fmaf(a, mine, b * theirs); };
        acc = {mix(acc.x, more.x), mix(acc.y, more.y), mix(acc.z, more.z), mix(acc.w, more.w)};
        total = mix(total, weights.y);
        maximum = greatest;
    }

    INFINI_INLINE void store(float *partial) const {
        *reinterpret_cast<float4 *>(partial + column) = acc;
        if (column == 0) *reinterpret_cast<float2 *>(partial + kValueDim) = {maximum, total};
    }

    template <class T, unsigned kMay>
    INFINI_INLINE void storeOutput(const Params &params, const Sequence &sequence, int kvHead, int row) const {
        const OutputRow<T, kMay> out(params, sequence, kvHead, row, maximum, total, column == 0);
        out.storePair(column, acc.x, acc.y);
        out.storePair(column + 2, acc.z, acc.w);
    }

    int column;
    float4 acc = {};
    float maximum = kNoMaximum, total = 0;
};

} // namespace infini::attention
