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

// As an A operand of type T, the 16 x 16 elements from (row, k) on of a swizzled tile of Stored.
template <class T, class Stored> INFINI_INLINE Fragment loadOperand(const char *tile, int row, int k) {
    const int lane = threadIdx.x % 32;
    if constexpr (kSame<Stored, F8>) {
        const auto *pairs =
            reinterpret_cast<const U16 *>(tile + row * kSwizzleBytes + gemm::swizzledOffset(ownRow(), k) + ownColumn());
        Fragment fragment;
#pragma unroll
        for (int i = 0; i < 4; ++i) fragment.parts[i] = widenPair<T>(pairs[i % 2 * 4 * kSwizzleBytes + i / 2 * 4]);
        return fragment;
    } else {
        return loadFragment<false>(tile + row * kSwizzleBytes +
                                   gemm::swizzledOffset(lane % 16, 2 * k + lane / 16 * 16));
    }
}

INFINI_INLINE const char *weightsAt(const Params &params, int group, int line) {
    return params.weights + group * params.matrixStride + line * params.weightPitch;
}

// Copies a step's scales to a table in shared memory: one for each place, and then one for each row. Where an operand
// has none, the table keeps its ones.
template <int kThreads> class BlockScaleLoader {
public:
    INFINI_INLINE BlockScaleLoader(const Params &params, const gemm::Tile &tile, int thread)
        : params_(params), thread_(thread) {
#pragma unroll
        for (int i = 0; i < kEach; ++i)
            ofPlaces_[i] =
                params.weightBlocks.at(tile.group, params.tiling.columns.lineOf(tile.place + i * kThreads + thread));
    }

    INFINI_INLINE void start(float *table, int step, const int *xRows, int count) const {
        const gemm::Scales &x = params_.xBlocks, &weights = params_.weightBlocks;
#pragma unroll
        for (int i = 0; i < kEach; ++i) {
            if (weights.data != nullptr && i * kThreads + thread_ < kTilePlaces)
                copy(table + i * kThreads + thread_, ofPlaces_[i] + step * weights.blockStride);
        }
        if (x.data == nullptr) return;
        const float *ofStep = x.data + step * x.blockStride;
#pragma unroll 1
        for (int i = thread_; i < count; i += kThreads) copy(table + kTilePlaces + i, ofStep + xRows[i] * x.lineStride);
    }

private:
    static constexpr int kEach = (kTilePlaces + kThreads - 1) / kThreads;

    static INFINI_INLINE void copy(float *shared, const float *global) {
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(sharedAddressOf(shared)), "l"(global) : "memory");
    }

    const Params &params_;
    const int thread_;
    const float *ofPlaces_[kEach];
};

// acc += sums * their scales, for 16 places from `place` on by kParts times 8 rows from `row` on.
template <int kParts, bool kScalesRows>
INFINI_INLINE void promote(Accumulator *acc, const Accumulator *sums, const float *table, int place, int row) {
    const float ofPlaces[] = {table[place + ownRow()], table[place + ownRow() + 8]};
#pragma unroll
    for (int part = 0; part < kParts; ++part) {
        const float2 ofRows =
            kScalesRows ? *reinterpret_cast<const float2 *>(table + kTilePlaces + row + 8 * part + ownColumn())
                        : float2{1, 1};
#pragma unroll
        for (int i = 0; i < 4; ++i)
            acc[part][i] = fmaf(sums[part][i], ofPlaces[i / 2] * (i % 2 == 0 ? ofRows.x : ofRows.y), acc[part][i]);
    }
}

// The dynamic shared memory, from the start of a swizzle's period.
INFINI_INLINE char *stageMemory() {
    extern __shared__ char scaledStages[];
    return scaledStages + -sharedAddressOf(scaledStages) % kSwizzlePeriod;
}

} // namespace infini::scaled
