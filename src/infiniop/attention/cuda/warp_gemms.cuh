// A warp's two GEMMs, Q K^T and P V, with tiles in shared memory. F32 keeps the tensor cores' layout, but not their
// precision.
#pragma once

#include "infiniop/attention/cuda/softmax.cuh"
#include "infiniop/devices/nvidia/cuda/f8.cuh"

namespace infini::attention {

// Rows in shared memory. Swizzling keeps them in different banks; padding would do so too, but it slows the copies.
template <class T, int kWidth> struct SharedRows {
    static constexpr int kPitch = swizzledPitch(kWidth, sizeof(T));
    static constexpr int kSpan = kSwizzleBytes / sizeof(T);

    // The row is a multiple of 8, and the column one of kSpan.
    INFINI_INLINE SharedRows from(int row, int column = 0) const { return {data + row * kPitch + column}; }
    INFINI_INLINE T *at(unsigned row, unsigned column) const {
        return data + row * kPitch + column / kSpan * kSpan + (column % kSpan ^ row % 8 * kPackSize<T>);
    }

    T *data;
};

// Neighbours in a tile of F32, or of the codes of F8.
INFINI_INLINE Pack<float> fourAt(const float *at) { return loadAligned(at); }
INFINI_INLINE Pack<F16> fourAt(const U8 *at) { return decodeEight(*reinterpret_cast<const U32 *>(at), 0); }
INFINI_INLINE float2 twoAt(const float *at) { return *reinterpret_cast<const float2 *>(at); }
INFINI_INLINE float2 twoAt(const U8 *at) {
    const Pack<F16> two = decodeEight(*reinterpret_cast<const U16 *>(at), 0);
    return {two[0], two[1]};
}

// scores += 16 queries @ (8 * kCount keys)^T
template <int kHeadDim, class T, class Cached, int kCount>
INFINI_INLINE void gemmQK(Accumulator (&scores)[kCount], SharedRows<T, kHeadDim> queries,
                          SharedRows<Cached, kHeadDim> keys) {
    const unsigned lane = threadIdx.x % 32;
    if constexpr (kIsHalf<T>) {
#pragma unroll 8
        for (int d = 0; d < kHeadDim; d += 16) {
            const Fragment q = loadFragment<false>(queries.at(lane % 16, d | lane / 16 * 8));
#pragma unroll
            for (int i = 0; i < kCount; i += 2) {
                const Fragment k =
                    loadFragment<false>(keys.from(8 * i).at(lane / 16 * 8 + lane % 8, d | lane / 8 % 2 * 8));
                multiplyAdd<T>(scores[i], q, k.parts[0], k.parts[1]);
                multiplyAdd<T>(scores[i + 1], q, k.parts[2], k.parts[3]);
            }
        }
    } else {
        constexpr int kPiece = 32; // Short sums round less.
#pragma unroll 1
        for (int first = 0; first < kHeadDim; first += kPiece) {
            Accumulator piece[kCount] = {};
#pragma unroll 2
            for (int d = first; d < first + kPiece; d += kPackSize<T>) {
                const Pack<T> q[] = {loadAligned(queries.at(ownRow(), d)),
                                     loadAligned(queries.from(8).at(ownRow(), d))};
#pragma unroll
                for (int i = 0; i < 2 * kCount; ++i) {
                    const auto k = fourAt(keys.from(i / 2 * 8).at(ownColumn() + i % 2, d));
#pragma unroll
                    for (int j = 0; j < 2 * kPackSize<T>; ++j) {
                        float &sum = piece[i / 2][j % 2 * 2 + i % 2];
                        sum = fmaf(q[j % 2][j / 2], k[j / 2], sum);
                    }
                }
            }
#pragma unroll
            for (int i = 0; i < 4 * kCount; ++i) scores[i / 4][i % 4] += piece[i / 4][i % 4];
        }
    }
}

// acc += weights @ (8 * kCount rows of values, 8 * kWidth wide)
template <int kValueDim, class T, int kWidth, int kCount>
INFINI_INLINE void gemmPV(Accumulator (&acc)[kWidth], const Accumulator (&weights)[kCount],
                          SharedRows<T, kValueDim> values) {
    const unsigned lane = threadIdx.x % 32;
    if constexpr (kIsHalf<T>) {
#pragma unroll
        for (int i = 0; i < kCount; i += 2) {
            const Fragment p = fragmentOf<T>(weights[i], weights[i + 1]);
#pragma unroll
            for (int j = 0; j < kWidth; j += 2) {
                const Fragment v = loadFragment<true>(values.from(8 * i).at(lane % 16, 8 * j | lane / 16 * 8));
                multiplyAdd<T>(acc[j], p, v.parts[0], v.parts[1]);
                multiplyAdd<T>(acc[j + 1], p, v.parts[2], v.parts[3]);
            }
        }
    } else {
#pragma unroll 1
        for (int owner = 0; owner < 4; ++owner) { // The lane of the quad that has the key's weights.
#pragma unroll
            for (int i = 0; i < 2 * kCount; ++i) {
                const float upper = __shfl_sync(~0U, weights[i / 2][i % 2], owner, 4);
                const float lower = __shfl_sync(~0U, weights[i / 2][2 + i % 2], owner, 4);
#pragma unroll
                for (int j = 0; j < kWidth; ++j) {
                    const float2 v = twoAt(values.from(i / 2 * 8).at(2 * owner + i % 2, 8 * j | ownColumn()));
#pragma unroll
                    for (int c = 0; c < 4; ++c)
                        acc[j][c] = fmaf(c < 2 ? upper : lower, c % 2 == 0 ? v.x : v.y, acc[j][c]);
                }
            }
        }
    }
}

} // namespace infini::attention
