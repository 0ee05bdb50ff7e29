// What the kinds of segment share: their tensors, and the arithmetic on one pack or one element.
#pragma once

#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/reduce/norm/cuda/statistics.cuh"

namespace infini::norm {

// All that is fixed when a row kernel is compiled. kPresent has a bit for each Role.
template <class F, class Element, class Weight, int kGroupThreads, unsigned kPresent, int kPacksHeld> struct RowKind {
    using Formula = F;
    using T = Element;
    using W = Weight;
    using V = Wide<T>;
    static constexpr int kThreads = kGroupThreads; // For each segment.
    static constexpr int kHeld = kPacksHeld;       // By each thread of a HeldSegment, or else 0.
    static constexpr int kSize = kPackSize<T>;
    static constexpr bool kMasks = Formula::kPivot == Pivot::kMax; // Whether a part of the row may be invisible.
    static constexpr bool has(Role role) { return (kPresent >> role & 1) != 0; }
};

// A group of threads' part of a row. Its first `visible` elements take part, and the rest of y becomes 0.
template <class Kind> struct Segment {
    using T = typename Kind::T;
    using W = typename Kind::W;
    using V = typename Kind::V;
    static constexpr int kSize = Kind::kSize;
    static constexpr int kWeightPacks = sizeof(W) / sizeof(T);

    // The weights and biases of one pack of x.
    struct Affine {
        Pack<W> weights[kWeightPacks], biases[kWeightPacks];
    };

    INFINI_INLINE Segment(const RowParams &params, const Offsets<kRowOperands> &row, I64 begin, int length, int visible)
        : formula{params.epsilon}, lane(threadIdx.x % Kind::kThreads), length(length), visible(visible),
          x(static_cast<const T *>(params.data.of[kX]) + row.of[kX] + begin),
          addend(static_cast<const T *>(params.data.of[kAddend]) + row.of[kAddend] + begin),
          y(static_cast<T *>(params.data.of[kY]) + row.of[kY] + begin),
          side(static_cast<T *>(params.data.of[kSide]) + row.of[kSide] + begin),
          weight(static_cast<const W *>(params.data.of[kWeight]) + begin),
          bias(static_cast<const W *>(params.data.of[kBias]) + begin) {
        extern __shared__ __align__(kLineBytes) unsigned char staging[];
        unsigned char *ours =
            staging + threadIdx.x / Kind::kThreads * (Kind::has(kAddend) ? 2 : 1) * params.stagedPitch;
        stagedX = reinterpret_cast<T *>(ours);
        stagedAddend = reinterpret_cast<T *>(ours + params.stagedPitch);
    }

    INFINI_INLINE V valueAt(int at) const {
        return Kind::has(kAddend) ? widen(stagedX[at]) + widen(stagedAddend[at]) : widen(stagedX[at]);
    }

    // `load` reads a pack from an address.
    template <class Load> INFINI_INLINE void valuesAt(int at, Load load, V (&values)[kSize]) const {
        const Pack<T> first = load(stagedX + at);
        const Pack<T> second = Kind::has(kAddend) ? load(stagedAddend + at) : first;
#pragma unroll
        for (int i = 0; i < kSize; ++i) values[i] = Kind::has(kAddend) ? first[i] + second[i] : first[i];
    }

    template <class Load> INFINI_INLINE Affine affineAt(int at, Load load) const {
        Affine affine;
#pragma unroll
        for (int p = 0; p < kWeightPacks; ++p) {
            if constexpr (Kind::has(kWeight)) affine.weights[p] = load(weight + at + p * kPackSize<W>);
            if constexpr (Kind::has(kBias)) affine.biases[p] = load(bias + at + p * kPackSize<W>);
        }
        return affine;
    }

    static INFINI_INLINE V scaleAndShift(V normalized, V weight, V bias) {
        if constexpr (Kind::has(kWeight) && Kind::has(kBias)) return fma(normalized, weight, bias);
        return Kind::has(kWeight) ? normalized * weight : (Kind::has(kBias) ? normalized + bias : normalized);
    }

    // Returns the pack of y, and hands that of the side output to `storeSide`.
    template <class StoreSide>
    INFINI_INLINE Pack<T> resultOf(const V (&values)[kSize], const Affine &affine, const Origin<V> &origin,
                                   const Factors<V> &factors, StoreSide storeSide) const {
        V normalized[kSize];
#pragma unroll
        for (int i = 0; i < kSize; ++i) normalized[i] = formula.normalize(termOf(formula, values[i], origin), factors);
        if constexpr (Kind::has(kSide))
            storeSide(Pack<T>::from([&](int i) { return Kind::has(kAddend) ? values[i] : normalized[i]; }));
        return Pack<T>::from([&](int i) {
            constexpr int kEach = kPackSize<W>;
            return scaleAndShift(normalized[i], Kind::has(kWeight) ? affine.weights[i / kEach][i % kEach] : 0,
                                 Kind::has(kBias) ? affine.biases[i / kEach][i % kEach] : 0);
        });
    }

    INFINI_INLINE void applyToElement(int at, const Origin<V> &origin, const Factors<V> &factors) const {
        if (Kind::kMasks && at >= visible) {
            y[at] = T{};
            return;
        }
        const V value = valueAt(at);
        const V normalized = formula.normalize(termOf(formula, value, origin), factors);
        const V result = scaleAndShift(normalized, Kind::has(kWeight) ? widen(weight[at]) : 0,
                                       Kind::has(kBias) ? widen(bias[at]) : 0);
        if constexpr (Kind::has(kSide)) side[at] = narrow<T>(Kind::has(kAddend) ? value : normalized);
        y[at] = narrow<T>(result);
    }

    typename Kind::Formula formula;
    int lane, length, visible;
    const T *x, *addend;
    T *y, *side;
    const W *weight, *bias;
    T *stagedX, *stagedAddend; // In shared memory.
};

struct LoadAligned {
    template <class T> INFINI_INLINE Pack<T> operator()(const T *source) const { return loadAligned(source); }
};

} // namespace infini::norm
