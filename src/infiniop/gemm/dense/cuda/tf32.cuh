// GEMM with F32 operands on the tensor cores. TF32 reads 11 bits of each element, which is all of a 16-bit one; an
// F32 operand is multiplied a second time, with the bits that they ignored.
#pragma once

#include "infiniop/devices/nvidia/cuda/mma.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/gemm/dense/cuda/params.h"

namespace infini::gemm {

// What the operands are made of: only elements, aligned Fours, or whole tiles of those, which need no bounds.
enum class Grain { kElements, kFours, kTiles };

// Neighbours in a row.
template <class T> struct alignas(4 * sizeof(T)) Four {
    T of[4];

    template <Grain kGrain> static INFINI_INLINE bool isWhole(int side, int row, int column) {
        return kGrain == Grain::kTiles || (kGrain == Grain::kFours && row < side && column < side);
    }

    // Outside the square they are zeros.
    template <Grain kGrain> static INFINI_INLINE Four load(const void *square, int side, int row, int column) {
        const T *source = static_cast<const T *>(square) + I64(row) * side + column;
        Four four{};
        if (isWhole<kGrain>(side, row, column)) four = *reinterpret_cast<const Four *>(source);
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            if (kGrain == Grain::kElements && row < side && column + i < side) four.of[i] = source[i];
        }
        return four;
    }

    template <Grain kGrain> INFINI_INLINE void store(void *square, int side, int row, int column) const {
        T *target = static_cast<T *>(square) + I64(row) * side + column;
        if (isWhole<kGrain>(side, row, column)) *reinterpret_cast<Four *>(target) = *this;
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            if (kGrain == Grain::kElements && row < side && column + i < side) target[i] = of[i];
        }
    }
};

INFINI_INLINE float ignoredBitsOf(float x) { return x - __uint_as_float(__float_as_uint(x) & 0xFFFFE000U); }

// A lane's fragments of 16 terms along K. Terms and columns may come in any order, so it has neighbours of both.
template <class A, class B> struct KSlice {
    static constexpr int kSizeK = 16;
    Four<A> a[kMixedRows / 8];
    Four<B> b[4];

    template <Grain kGrain> static INFINI_INLINE KSlice load(const MixedParams &params, int top, int left, int first) {
        // A slice beyond the last is loaded but never used.
        const int term = (kGrain == Grain::kTiles ? min(first, params.side - kSizeK) : first) + 2 * ownColumn();
        KSlice slice;
#pragma unroll
        for (int i = 0; i < kMixedRows / 8; ++i)
            slice.a[i] = Four<A>::template load<kGrain>(params.a, params.side, top + 8 * i + ownRow(), term);
#pragma unroll
        for (int i = 0; i < 4; ++i)
            slice.b[i] = Four<B>::template load<kGrain>(params.b, params.side, term + i, left + 4 * ownRow());
        return slice;
    }

    INFINI_INLINE void addTo(Accumulator (&acc)[kMixedRows / 16][4],
                             Accumulator (&corrections)[kMixedRows / 16][4]) const {
#pragma unroll
        for (int k = 0; k < 4; k += 2) {
#pragma unroll
            for (int i = 0; i < kMixedRows / 16; ++i) {
                const float x[] = {widen(a[2 * i].of[k]), widen(a[2 * i + 1].of[k]), widen(a[2 * i].of[k + 1]),
                                   widen(a[2 * i + 1].of[k + 1])};
                const float rest[] = {ignoredBitsOf(x[0]), ignoredBitsOf(x[1]), ignoredBitsOf(x[2]),
                                      ignoredBitsOf(x[3])};
#pragma unroll
                for (int j = 0; j < 4; ++j) {
                    const float y[] = {widen(b[k].of[j]), widen(b[k + 1].of[j])};
                    multiplyAddTf32(acc[i][j], x, y);
                    if constexpr (!kIsHalf<A>) multiplyAddTf32(corrections[i][j], rest, y);
                    if constexpr (!kIsHalf<B>)
                        multiplyAddTf32(corrections[i][j], x, {ignoredBitsOf(y[0]), ignoredBitsOf(y[1])});
                }
            }
        }
    }
};

// The warps of a block split K, so no element is loaded or split twice.
template <class C, class A, class B, Grain kGrain>
__global__ __launch_bounds__(32 * kMixedWarps) void gemmTf32(const __grid_constant__ MixedParams params) {
    using Slice = KSlice<A, B>;
    extern __shared__ MixedAccumulators ofWarps[];
    const unsigned across = (params.side + kMixedColumns - 1) / kMixedColumns;
    const int top = blockIdx.x / across * kMixedRows;
    const int left = blockIdx.x % across * kMixedColumns;
    const int warp = threadIdx.x / 32;
    awaitPreviousKernel();

    Accumulator acc[kMixedRows / 16][4] = {}, corrections[kMixedRows / 16][4] = {};
    Slice next = Slice::template load<kGrain>(params, top, left, warp * Slice::kSizeK);
#pragma unroll 1
    for (int first = warp * Slice::kSizeK; first < params.side;) {
        const Slice slice = next;
        first += kMixedWarps * Slice::kSizeK;
        next = Slice::template load<kGrain>(params, top, left, first);
        slice.addTo(acc, corrections);
    }

#pragma unroll
    for (int i = 0; i < kMixedRows / 16; ++i) {
#pragma unroll
        for (int s = 0; s < 4; ++s) {
            Four<float> four;
#pragma unroll
            for (int j = 0; j < 4; ++j) // An infinite operand makes the correction NaN.
                four.of[j] = acc[i][j][s] + (isinf(acc[i][j][s]) ? 0.0F : corrections[i][j][s]);
            float *row = ofWarps->of[warp][16 * i + s / 2 * 8 + ownRow()];
            reinterpret_cast<Four<float> *>(row)[ownColumn() + s % 2] = four;
        }
    }
    __syncthreads();

#pragma unroll
    for (int done = 0; done < kMixedRows * kMixedColumns; done += 4 * 32 * kMixedWarps) {
        const int row = (done + 4 * threadIdx.x) / kMixedColumns;
        const int column = 4 * threadIdx.x % kMixedColumns;
        float totals[4] = {};
#pragma unroll
        for (int w = 0; w < kMixedWarps; ++w) {
            const Four<float> four = *reinterpret_cast<const Four<float> *>(&ofWarps->of[w][row][column]);
#pragma unroll
            for (int j = 0; j < 4; ++j) totals[j] += four.of[j];
        }
        const Four<C> result{{narrow<C>(totals[0]), narrow<C>(totals[1]), narrow<C>(totals[2]), narrow<C>(totals[3])}};
        result.template store<kGrain>(params.c, params.side, top + row, left + column);
    }
}

} // namespace infini::gemm
