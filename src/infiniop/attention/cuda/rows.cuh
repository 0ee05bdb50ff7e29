// Moves heads between global memory and a block.
#pragma once

#include "infiniop/attention/cuda/softmax.cuh"

namespace infini::attention {

// The offset of a row that reads as zeros.
inline constexpr I64 kAbsent = I64(U64(1) << 63);

// Starts to copy kRows heads of `width` elements into shared memory, padded with zeros to kWidth. `thread` is one of
// kThreads. offsetOf(row) finds a head in `tensor`, and placeOf(row, column) a pack in shared memory.
template <int kThreads, int kRows, int kWidth, class T, class OffsetOf, class PlaceOf>
INFINI_INLINE void startLoadingRows(int thread, const T *tensor, int width, bool aligned, OffsetOf offsetOf,
                                    PlaceOf placeOf) {
    constexpr int kPacks = kWidth / kPackSize<T>;
    if (!aligned) {
#pragma unroll 1
        for (unsigned index = thread; index < kRows * kPacks; index += kThreads) {
            const int column = index % kPacks * kPackSize<T>;
            const I64 offset = offsetOf(index / kPacks);
            *reinterpret_cast<Pack<T> *>(placeOf(index / kPacks, column)) =
                offset != kAbsent ? Slot<T>(column, width).load(tensor + offset, 1) : Pack<T>{};
        }
        return;
    }
    // The compiler moves no lookup above a copy, so a batch of rows is looked up first.
    constexpr unsigned kLanes = kPacks < 8 ? kPacks : 8;
    constexpr int kRowsAtOnce = kThreads / kLanes;
    constexpr int kPasses = (kRows + kRowsAtOnce - 1) / kRowsAtOnce, kBatch = kPasses < 4 ? kPasses : 4;
    const int ownColumn = thread % kLanes * kPackSize<T>;
    if (kRowsAtOnce > kRows && thread / kLanes >= kRows) return;
#pragma unroll 1
    for (int first = 0; first < kRows; first += kBatch * kRowsAtOnce) {
        const auto rowAt = [&](int i) { return first + i * kRowsAtOnce + int(thread / kLanes); };
        I64 offsets[kBatch];
#pragma unroll
        for (int i = 0; i < kBatch; ++i) offsets[i] = offsetOf(rowAt(i));
#pragma unroll
        for (int i = 0; i < kBatch; ++i) {
            const bool present = offsets[i] != kAbsent;
            const T *source = tensor + ownColumn + (present ? offsets[i] : 0);
#pragma unroll
            for (int column = 0; column < kWidth; column += kLanes * kPackSize<T>) {
                startCopyToShared(placeOf(rowAt(i), ownColumn + column), source + column,
                                  present && ownColumn + column < width);
            }
        }
    }
}

INFINI_INLINE I64 offsetOfQuery(const Geometry &g, const Tile &tile, int kvHead, int row) {
    return row < tile.rows ? g.offsetOfRow(g.q, tile.sequence, kvHead, tile.firstRow + row) : kAbsent;
}

// Writes a row of out from its weighted sums.
template <class T> class OutputRow {
public:
    INFINI_INLINE OutputRow(const Params &params, const Sequence &sequence, int kvHead, int row, float total)
        : params_(params), data_(static_cast<T *>(params.args.out) +
                                 params.geometry.offsetOfRow(params.geometry.out, sequence, kvHead, row)),
          factor_(total == 0 ? 0 : 1 / total) {}

    // The column is even.
    INFINI_INLINE void storePair(int column, float first, float second) const {
        if constexpr (kIsHalf<T>) {
            if (params_.aligned && column < params_.geometry.valueDepth)
                return void(*reinterpret_cast<U32 *>(data_ + column) = narrowPair<T>(scaled(first), scaled(second)));
        }
        if (column < params_.geometry.valueDepth) data_[column] = narrow<T>(scaled(first));
        if (column + 1 < params_.geometry.valueDepth) data_[column + 1] = narrow<T>(scaled(second));
    }

    // By all lanes, each with its share of row `r` of a warp's sums. A quad trades pairs until each lane has a pack.
    template <int kCount>
    INFINI_INLINE void storeFromQuad(const Accumulator (&sums)[kCount], int r, bool exists) const {
        const int lane = threadIdx.x % 4;
#pragma unroll
        for (int first = 0; first < kCount; first += 4) {
            Pack<T> pack = Pack<T>::from([&](int i) { return scaled(sums[first + i / 2][2 * r + i % 2]); });
            transposeQuad(pack.words);
            const int column = 8 * (first + lane);
            if (exists && column < params_.geometry.valueDepth) storeAligned(pack, data_ + column);
        }
    }

private:
    // A row that saw no key is 0, whatever its sums are.
    INFINI_INLINE float scaled(float sum) const { return factor_ == 0 ? 0 : sum * factor_; }

    const Params &params_;
    T *data_;
    float factor_;
};

// Four columns of a partial softmax, laid out as partialFloats() says, into which others are merged.
template <int kValueDepth> struct Piece {
    static constexpr int kPerRow = kValueDepth / 4;

    INFINI_INLINE explicit Piece(int index) : column(index * 4) {}

    INFINI_INLINE void absorb(const float *partial) {
        const float4 more = *reinterpret_cast<const float4 *>(partial + column);
        const float2 weights = *reinterpret_cast<const float2 *>(partial + kValueDepth);
        const float greatest = fmaxf(maximum, weights.x);
        const float mine = quickExp2(maximum - greatest);
        const float theirs = quickExp2(weights.x - greatest);
        const auto mix = [&](float a, float b) { return fmaf(a, mine, b * theirs); };
        sums = {mix(sums.x, more.x), mix(sums.y, more.y), mix(sums.z, more.z), mix(sums.w, more.w)};
        total = mix(total, weights.y);
        maximum = greatest;
    }

    INFINI_INLINE void store(float *partial) const {
        *reinterpret_cast<float4 *>(partial + column) = sums;
        if (column == 0) *reinterpret_cast<float2 *>(partial + kValueDepth) = {maximum, total};
    }

    template <class T>
    INFINI_INLINE void finish(const Params &params, const Sequence &sequence, int kvHead, int row) const {
        const OutputRow<T> out(params, sequence, kvHead, row, total);
        out.storePair(column, sums.x, sums.y);
        out.storePair(column + 2, sums.z, sums.w);
    }

    int column;
    float4 sums = {};
    float maximum = kNoMaximum, total = 0;
};

} // namespace infini::attention
