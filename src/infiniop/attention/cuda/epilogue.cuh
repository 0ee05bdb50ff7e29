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

    INFINI_INLINE float factor() const { return factor_; }

private:
    // A row that saw no key is 0, whatever its accumulator holds.
    INFINI_INLINE float scaled(float sum) const { return factor_ == 0 ? 0 : sum * factor_; }

    const Params &params_;
    T *data_;
    float factor_;
};

// Writes a warp's 16 rows of out, from `firstRow` on in the tile, in whole cache lines. They pass through 16 swizzled
// rows of shared memory, which takes a third of the instructions of storeFromQuad. From sm_90 on.
template <class T, int kCount>
INFINI_INLINE void storeThroughShared(const Params &params, const RowTile &tile, int kvHead, int firstRow,
                                      Accumulator (&acc)[kCount], const float (&factors)[2], char *shared) {
    constexpr int kColumns = kSwizzleBytes / sizeof(T);
    const Geometry &g = params.geometry;
    const unsigned lane = threadIdx.x % 32;
    const auto packAt = [&](unsigned row, unsigned pack) {
        return shared + row * kSwizzleBytes + (pack ^ row % 8) * kPackBytes;
    };
    const I64 ofLane = g.offsetOfRow(g.out, tile.sequence, kvHead, tile.firstRow + firstRow + lane % 16);
    T *rows[4];
#pragma unroll
    for (int i = 0; i < 4; ++i)
        rows[i] =
            static_cast<T *>(params.args.out) + __shfl_sync(~0U, ofLane, 4 * i + lane / 8) + lane % 8 * kPackSize<T>;
    if (__builtin_expect(factors[0] == 0 || factors[1] == 0, 0)) { // A row that saw no key may hold NaN.
#pragma unroll
        for (int i = 0; i < 4 * kCount; ++i) acc[i / 4][i % 4] = factors[i % 4 / 2] == 0 ? 0 : acc[i / 4][i % 4];
    }
#pragma unroll
    for (int i = 0; i < 4 * kCount; ++i) acc[i / 4][i % 4] *= factors[i % 4 / 2];
#pragma unroll
    for (int column = 0; column < 8 * kCount; column += kColumns) {
        __syncwarp();
#pragma unroll
        for (int j = 0; j < kColumns / 8; j += 2)
            storeFragment<false>(fragmentOf<T>(acc[column / 8 + j], acc[column / 8 + j + 1]),
                                 packAt(lane % 16, j + lane / 16));
        __syncwarp();
        Pack<T> packs[4];
#pragma unroll
        for (int i = 0; i < 4; ++i)
            packs[i] = loadAligned(reinterpret_cast<const T *>(packAt(4 * i + lane / 8, lane % 8)));
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            if (firstRow + 4 * i + int(lane / 8) < tile.rows && column + int(lane % 8) * kPackSize<T> < g.valueDim)
                storeAligned(packs[i], rows[i] + column);
        }
    }
}

// By all lanes, each with its share of row `r` of a warp's accumulator.
template <int kCount> INFINI_INLINE void storePartialColumns(float *columns, const Accumulator (&acc)[kCount], int r) {
#pragma unroll
    for (int j = 0; j < kCount; ++j)
        *reinterpret_cast<float2 *>(columns + 8 * j + ownColumn()) = {acc[j][2 * r], acc[j][2 * r + 1]};
}

// Four columns of a partial softmax, laid out as partialFloats() says, into which others are merged.
template <int kValueDim> struct PartialColumns {
    static constexpr int kPerRow = kValueDim / 4;

    INFINI_INLINE explicit PartialColumns(int index) : column(index * 4) {}

    // partialAt(0) and so on, with the loads of several in flight at once.
    template <int kBatch = 8, class PartialAt> INFINI_INLINE void absorbAll(int count, PartialAt partialAt) {
#pragma unroll 1
        for (int first = 0; first < count; first += kBatch) {
            float4 sums[kBatch];
            float2 weights[kBatch];
            float greatest = maximum;
#pragma unroll
            for (int i = 0; i < kBatch; ++i) {
                const float *partial = partialAt(min(first + i, count - 1));
                sums[i] = *reinterpret_cast<const float4 *>(partial + column);
                weights[i] = *reinterpret_cast<const float2 *>(partial + kValueDim);
                greatest = fmaxf(greatest, weights[i].x);
            }
            const float decay = quickExp2(maximum - greatest);
            acc = {acc.x * decay, acc.y * decay, acc.z * decay, acc.w * decay};
            total *= decay;
            maximum = greatest;
#pragma unroll
            for (int i = 0; i < kBatch; ++i) {
                if (first + i >= count) continue;
                const float weight = quickExp2(weights[i].x - greatest);
                acc = {fmaf(sums[i].x, weight, acc.x), fmaf(sums[i].y, weight, acc.y), fmaf(sums[i].z, weight, acc.z),
                       fmaf(sums[i].w, weight, acc.w)};
                total = fmaf(weights[i].y, weight, total);
            }
        }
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
