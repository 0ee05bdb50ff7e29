// Quantize. A block holds a tile of values in registers, finds their scales and writes their codes, so x is read once.
// A tile is a row where the prologue or the scale needs all of it. Otherwise it is any packs, of rows that are padded
// to whole groups.
#pragma once

#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/math.cuh"
#include "infiniop/gemm/quantize/activations-device.h"
#include "infiniop/gemm/quantize/cuda/cast.cuh"

namespace infini::quantize {

INFINI_INLINE float largerOrNan(float a, float b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

// All that is fixed when the kernel is compiled.
template <class Element, class Weight, bool kWeighted, class Code, Prologue kGivenPrologue, Source kGivenSource,
          Tiling kGivenTiling, int kPacksOfThread>
struct ActivationKind {
    using T = Element;
    using W = Weight;
    static constexpr bool kHasWeight = kWeighted, kToF8 = kSame<Code, F8>;
    static constexpr Prologue kPrologue = kGivenPrologue;
    static constexpr Source kSource = kGivenSource;
    static constexpr Tiling kTiling = kGivenTiling;
    static constexpr int kPacks = kPacksOfThread;

    static INFINI_INLINE float scaleOf(float largest) {
        return largest == 0 ? 1 : largerOrNan(largest / (kToF8 ? kLargestF8 : 127), 0x1p-126F);
    }
};

// Of a row or a tile. As integers, magnitudes keep their order, with NaN above all.
struct Measures {
    float squares = 0, largest = 0;

    template <bool kWithSquares> INFINI_INLINE Measures overBlock() const {
        __shared__ Measures ofWarps[32];
        const auto overWarp = [](Measures own) {
            return Measures{kWithSquares ? reduceLanes<32>(own.squares, Plus()) : 0,
                            __uint_as_float(__reduce_max_sync(~0U, __float_as_uint(own.largest)))};
        };
        const Measures ofWarp = overWarp(*this);
        __syncthreads();
        if (threadIdx.x % 32 == 0) ofWarps[threadIdx.x / 32] = ofWarp;
        __syncthreads();
        return overWarp(threadIdx.x % 32 < blockDim.x / 32 ? ofWarps[threadIdx.x % 32] : Measures{});
    }
};

// A division for each value would take a third of the time. These are its usual steps, with the reciprocal shared.
struct Quotients {
    float scale, reciprocal;

    INFINI_INLINE explicit Quotients(float divisor) : scale(divisor), reciprocal(quickQuotient(1.0F, divisor)) {
        reciprocal = fmaf(reciprocal, fmaf(-scale, reciprocal, 1), reciprocal);
    }

    // With kMayOverflow, a quotient beyond any code becomes another such.
    template <bool kMayOverflow, int kCount> INFINI_INLINE void divide(float (&values)[kCount]) const {
        if (fabsf(scale) > 0x1p-60F && fabsf(scale) < 0x1p60F) {
            const float bound = 1024 * fabsf(scale);
#pragma unroll
            for (float &value : values) {
                if constexpr (kMayOverflow) value = -largerOrNan(-largerOrNan(value, -bound), -bound);
                const float guess = value * reciprocal;
                value = fmaf(-fmaf(guess, scale, -value), reciprocal, guess);
            }
        } else {
#pragma unroll
            for (float &value : values) value /= scale;
        }
    }
};

// One pack's values. With RMSNorm they still lack the row's factor.
template <class Kind> struct Held {
    using T = typename Kind::T;
    using W = typename Kind::W;
    static constexpr int kSize = kPackSize<T>;
    static constexpr int kWeightPacks = sizeof(W) > sizeof(T) ? 2 : 1;

    I64 row;
    int first, count;
    float values[kSize];
    Pack<T> x, up;
    Pack<W> weights[kWeightPacks];

    template <bool kAligned, class Element>
    INFINI_INLINE Pack<Element> read(const ActivationParams &p, const Element *from, int at, I64 stride) const {
        if constexpr (kAligned) return count > 0 ? loadAligned(from + at) : Pack<Element>{};
        return Slot<Element>(at, count > 0 ? p.width : 0).load(from, stride);
    }

    template <bool kAligned> INFINI_INLINE void load(const ActivationParams &p, I64 inRow, int pack) {
        row = inRow, first = pack * kSize, count = row < p.rows ? max(min(p.width - first, kSize), 0) : 0;
        const T *source = static_cast<const T *>(p.x) + row * p.xPitch;
        x = read<kAligned>(p, source, first, 1);
        if constexpr (Kind::kPrologue == Prologue::kSwiglu) up = read<kAligned>(p, source + p.width, first, 1);
#pragma unroll
        for (int i = 0; i < kWeightPacks && Kind::kHasWeight; ++i)
            weights[i] = read<kAligned>(p, static_cast<const W *>(p.weight), first + i * kPackSize<W>, p.weightStride);
    }

    INFINI_INLINE void compute(Measures &measures) {
#pragma unroll
        for (int i = 0; i < kSize; ++i) {
            values[i] = x[i];
            if constexpr (Kind::kPrologue == Prologue::kSwiglu) values[i] = timesSigmoid(x[i], x[i]) * up[i];
            if constexpr (Kind::kPrologue == Prologue::kRmsNorm) measures.squares = fmaf(x[i], x[i], measures.squares);
            if constexpr (Kind::kHasWeight) values[i] *= weights[i / kPackSize<W>][i % kPackSize<W>];
        }
        measures.largest = largerOrNan(measures.largest, largest());
    }

    INFINI_INLINE float largest() const {
        float most = 0;
#pragma unroll
        for (int i = 0; i < kSize; ++i) most = largerOrNan(most, fabsf(values[i]));
        return most;
    }

    INFINI_INLINE void encode(const ActivationParams &p, float factor, const Quotients &quotients) {
#pragma unroll
        for (float &value : values) value *= factor;
        quotients.divide<Kind::kSource == Source::kStatic>(values);
        const Codes<T> codes = Kind::kToF8
                                   ? f8CodesOf<T>([&](int i) { return values[i]; })
                                   : Codes<T>::ofIntegers([&](int i) { return max(__float2int_rn(values[i]), -127); });
        codes.store(static_cast<I8 *>(p.codes) + row * p.codePitch + first, count, p.aligned);
    }
};

// The greatest magnitude of the tensor, from that of the block's row.
INFINI_INLINE float largestInCluster(float own) {
    __shared__ U32 inbox[kMostClusteredRows];
    if constexpr (__CUDA_ARCH__ >= 900) {
        clusterWait(); // Every block has started, so its shared memory exists.
        if (threadIdx.x < gridDim.x) *inClusterBlock(inbox + blockIdx.x, threadIdx.x) = __float_as_uint(own);
        clusterArrive();
        clusterWait();
    }
    return __uint_as_float(__reduce_max_sync(~0U, inbox[min(threadIdx.x % 32, gridDim.x - 1)]));
}

// A thread's packs lie in one group, so it works out one row and one scale.
template <class Kind> class Tile {
    using T = typename Kind::T;
    static constexpr int kGroupLanes = kGroup / kPackSize<T> / Kind::kPacks;

public:
    INFINI_INLINE Tile(const ActivationParams &params, I64 number) : p_(params), number_(number) {}

    // Returns the greatest magnitude in the thread's share, or with a row-wide measure in the row.
    INFINI_INLINE float measure() {
        Measures measures;
        for (int turn = 0; turn < turns(); ++turn) load(turn, measures);
        constexpr bool kNormalises = Kind::kPrologue == Prologue::kRmsNorm;
        if constexpr (kNormalises || Kind::kSource == Source::kRow || Kind::kSource == Source::kCluster)
            measures = measures.overBlock<kNormalises>();
        if constexpr (kNormalises) factor_ = 1 / sqrtf(measures.squares / float(p_.width) + p_.epsilon);
        return fabsf(measures.largest * factor_);
    }

    // Groups have scales of their own. The last turn is still held.
    INFINI_INLINE void encode(float scale) {
        for (int turn = turns() - 1; turn >= 0; --turn) {
            if constexpr (Kind::kSource == Source::kGroups) {
                const auto larger = [](float a, float b) { return largerOrNan(a, b); };
                float largest = 0;
#pragma unroll
                for (const Held<Kind> &held : held_) largest = larger(largest, held.largest());
                scale = Kind::scaleOf(factor_ * reduceLanes<kGroupLanes>(largest, larger));
                if (threadIdx.x % kGroupLanes == 0 && held_[0].count > 0)
                    p_.scales[held_[0].row * p_.scalePitch + unsigned(held_[0].first) / kGroup * p_.scaleStride] =
                        scale;
            }
            const Quotients quotients(scale);
#pragma unroll
            for (Held<Kind> &held : held_) held.encode(p_, factor_, quotients);
            if (Measures unused; turn > 0) load(turn - 1, unused);
        }
    }

private:
    INFINI_INLINE int turns() const { return Kind::kTiling == Tiling::kLongRow ? p_.turns : 1; }

    template <bool kAligned> INFINI_INLINE void loadAll(I64 row, int firstPack) {
#pragma unroll
        for (int u = 0; u < Kind::kPacks; ++u) held_[u].template load<kAligned>(p_, row, firstPack + u * kGroupLanes);
    }

    // Asks for the same columns of a later row, as far as this tile has them.
    INFINI_INLINE void prefetch(I64 row, int first) const {
        if (p_.rowsAhead == 0 || (threadIdx.x > 0 && first > 0) || row + p_.rowsAhead >= p_.rows) return;
        const T *source = static_cast<const T *>(p_.x) + (row + p_.rowsAhead) * p_.xPitch + first;
        const int count = min(p_.width - first, int(blockDim.x - threadIdx.x) * Kind::kPacks * kPackSize<T>);
        prefetchToL2(source, count);
        if constexpr (Kind::kPrologue == Prologue::kSwiglu) prefetchToL2(source + p_.width, count);
    }

    INFINI_INLINE void load(int turn, Measures &measures) {
        const Division at = Kind::kTiling == Tiling::kPacks
                                ? divide(number_ * blockDim.x + threadIdx.x, p_.threadsPerRow)
                                : Division{number_, turn * blockDim.x + threadIdx.x};
        const int lane = threadIdx.x % kGroupLanes, firstPack = (int(at.remainder) - lane) * Kind::kPacks + lane;
        p_.aligned ? loadAll<true>(at.quotient, firstPack) : loadAll<false>(at.quotient, firstPack);
        prefetch(at.quotient, firstPack * kPackSize<T>);
#pragma unroll
        for (Held<Kind> &held : held_) held.compute(measures);
    }

    const ActivationParams &p_;
    I64 number_;
    Held<Kind> held_[Kind::kPacks];
    float factor_ = 1;
};

template <class Kind>
__global__
__launch_bounds__(kMostActivationThreads) void quantizeActivations(const __grid_constant__ ActivationParams p) {
    constexpr Source kSource = Kind::kSource;
    if constexpr (kSource == Source::kCluster && __CUDA_ARCH__ >= 900) clusterArriveRelaxed();
    awaitPreviousKernel();
    if constexpr (kSource == Source::kMeasure) {
        Measures all;
        for (I64 tile = blockIdx.x; tile < p.tiles; tile += gridDim.x)
            all.largest = largerOrNan(all.largest, Tile<Kind>(p, tile).measure());
        all = all.overBlock<false>();
        if (threadIdx.x == 0) p.partials[blockIdx.x] = all.largest;
    } else {
        // After a measure, the last tiles are still in the L2 cache.
        const I64 number = kSource == Source::kPartials ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
        const float given = kSource == Source::kStatic ? *p.staticScale : 0;
        Tile<Kind> tile(p, number);
        float largest = tile.measure();
        if constexpr (kSource == Source::kCluster) largest = largestInCluster(largest);
        if constexpr (kSource == Source::kPartials) {
            Measures all;
#pragma unroll 4
            for (int i = threadIdx.x; i < p.partialCount; i += blockDim.x)
                all.largest = largerOrNan(all.largest, p.partials[i]);
            largest = all.overBlock<false>().largest;
        }
        const float scale = kSource == Source::kStatic ? given : Kind::scaleOf(largest);
        tile.encode(scale);
        if (kSource == Source::kStatic || kSource == Source::kGroups || threadIdx.x > 0) return;
        if (kSource == Source::kRow || number == 0) p.scales[number * p.scalePitch] = scale;
    }
}

} // namespace infini::quantize
