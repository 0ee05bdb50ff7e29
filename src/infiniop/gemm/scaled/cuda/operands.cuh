// What the kernels share in reading their operands: F8 as 16-bit fragments, and the scales of each block of K.
#pragma once

#include "infiniop/devices/nvidia/cuda/f8.cuh"
#include "infiniop/devices/nvidia/cuda/mma.cuh"
#include "infiniop/gemm/cuda/gather.cuh"
#include "infiniop/gemm/scaled/cuda/params.h"

namespace infini::scaled {

// The type in which mma.sync multiplies by an x of type X.
template <class X> struct HalfOf { using Type = X; };
template <> struct HalfOf<F8> { using Type = F16; };

// Two F8 as two T, exactly.
template <class T> INFINI_INLINE U32 widenPair(U16 codes) {
    U32 halves;
#if INFINI_CONVERTS_F8
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(codes));
#else
    // In the place of an F16's bits they are 2^-8 of the value. Only NaN carries into the exponent's top bit.
    const U32 high = __byte_perm(codes, 0, 0x1404), magnitudes = high >> 1 & 0x3F803F80;
    const U32 small = (high & 0x80008000) | magnitudes | ((magnitudes + 0x00800080) & 0x40004000);
    asm("mul.f16x2 %0, %1, %2;" : "=r"(halves) : "r"(small), "r"(0x5C005C00));
#endif
    if constexpr (kSame<T, F16>) return halves;
    return __byte_perm(__float_as_uint(widen(F16{U16(halves)})), __float_as_uint(widen(F16{U16(halves >> 16)})),
                       0x7632);
}

// The lane's pairs of codes among the 16 x 16 from (row, k) on of a swizzled tile of F8, in the order of an A operand.
INFINI_INLINE Fragment loadCodes(const char *tile, int row, int k) {
    const auto *pairs =
        reinterpret_cast<const U16 *>(tile + row * kSwizzleBytes + gemm::swizzledOffset(ownRow(), k) + ownColumn());
    return {{pairs[0], pairs[4 * kSwizzleBytes], pairs[4], pairs[4 * kSwizzleBytes + 4]}};
}

template <class T> INFINI_INLINE Fragment widenCodes(Fragment fragment) {
#pragma unroll
    for (U32 &part : fragment.parts) part = widenPair<T>(U16(part));
    return fragment;
}

// As an A operand of type T, the 16 x 16 elements from (row, k) on of a swizzled tile of Stored.
template <class T, class Stored> INFINI_INLINE Fragment loadOperand(const char *tile, int row, int k) {
    const int lane = threadIdx.x % 32;
    if constexpr (kSame<Stored, F8>) return widenCodes<T>(loadCodes(tile, row, k));
    return loadFragment<false>(tile + row * kSwizzleBytes + gemm::swizzledOffset(lane % 16, 2 * k + lane / 16 * 16));
}

INFINI_INLINE const char *weightsAt(const Params &params, int group, int line) {
    return params.weights + group * params.matrixStride + line * params.weightPitch;
}

// Reads the weights' scales of two places, step by step: from a tile's table if it has one, or else where they lie.
class PlaceScales {
public:
    INFINI_INLINE PlaceScales(const Params &params, const gemm::Tile &tile, int place, const float2 *table = nullptr)
        : isPresent_(params.weightBlocks.data != nullptr),
          stride_(table != nullptr ? 2 : params.weightBlocks.blockStride) {
#pragma unroll
        for (int i = 0; i < 2; ++i) {
            const int line = params.tiling.columns.lineOf(tile.place + place + 8 * i);
            next_[i] =
                table != nullptr ? &table->x + i : params.weightBlocks.at(tile.group, line) + tile.firstStep * stride_;
        }
    }

    INFINI_INLINE void load(float (&values)[2], bool isDue = true) {
#pragma unroll
        for (int i = 0; i < 2; ++i) {
            values[i] = isDue && isPresent_ ? *next_[i] : 1;
            next_[i] += stride_;
        }
    }

private:
    const bool isPresent_;
    const I64 stride_;
    const float *next_[2];
};

// Copies a step's scales of the tile's rows to shared memory, if there are any. rowOf(i) is the i-th row of x.
template <int kThreads, class RowOf>
INFINI_INLINE void startRowScales(const Params &params, float *table, int step, int count, int thread, RowOf rowOf) {
    const gemm::Scales &x = params.xBlocks;
#pragma unroll 1
    for (int i = thread; i < (x.data != nullptr ? count : 0); i += kThreads)
        startWordCopyToShared(table + i, x.data + step * x.blockStride + rowOf(i) * x.lineStride);
}

// The scales of a step's sums, for 16 places by kParts times 8 rows.
template <int kParts> class StepScales {
public:
    INFINI_INLINE StepScales(const float (&ofPlaces)[2], bool scalesRows, const float *ofRows) {
#pragma unroll
        for (int part = 0; part < kParts; ++part) {
            const float2 two =
                scalesRows ? *reinterpret_cast<const float2 *>(ofRows + 8 * part + ownColumn()) : float2{1, 1};
#pragma unroll
            for (int i = 0; i < 4; ++i) factors_[part][i] = ofPlaces[i / 2] * (i % 2 == 0 ? two.x : two.y);
        }
    }

    INFINI_INLINE void promote(Accumulator *acc, const Accumulator *sums) const {
#pragma unroll
        for (int i = 0; i < 4 * kParts; ++i)
            acc[i / 4][i % 4] = fmaf(sums[i / 4][i % 4], factors_[i / 4][i % 4], acc[i / 4][i % 4]);
    }

private:
    Accumulator factors_[kParts];
};

// The dynamic shared memory, from the start of a swizzle's period.
INFINI_INLINE char *stageMemory() {
    extern __shared__ char scaledStages[];
    return scaledStages + -sharedAddressOf(scaledStages) % kSwizzlePeriod;
}

} // namespace infini::scaled
