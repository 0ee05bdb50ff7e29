// A warp's two products with tiles in shared memory. F32 keeps the tensor cores' layout, but not their precision.
#pragma once

#include "infiniop/attention/cuda/softmax.cuh"

namespace infini::attention {

// scores += 16 queries @ (8 * kCount keys)^T
template <int kDepth, int kPitch, class T, int kCount>
INFINI_INLINE void addScores(Sums (&scores)[kCount], const T *queries, const T *keys) {
    const int lane = threadIdx.x % 32;
    if constexpr (kIsHalf<T>) {
        queries += lane % 16 * kPitch + lane / 16 * 8;
        keys += (lane / 16 * 8 + lane % 8) * kPitch + lane / 8 % 2 * 8;
#pragma unroll 8
        for (int d = 0; d < kDepth; d += 16) {
            const Fragment q = loadFragment<false>(queries + d);
#pragma unroll
            for (int i = 0; i < kCount; i += 2) {
                const Fragment k = loadFragment<false>(keys + 8 * i * kPitch + d);
                multiplyAdd<T>(scores[i], q, k.parts[0], k.parts[1]);
                multiplyAdd<T>(scores[i + 1], q, k.parts[2], k.parts[3]);
            }
        }
    } else {
        constexpr int kPiece = 32; // Short sums round less.
#pragma unroll 1
        for (int first = 0; first < kDepth; first += kPiece) {
            Sums piece[kCount] = {};
#pragma unroll 2
            for (int d = first; d < first + kPiece; d += kPackSize<T>) {
                const Pack<T> q[] = {loadAligned(queries + ownRow() * kPitch + d),
                                     loadAligned(queries + (ownRow() + 8) * kPitch + d)};
#pragma unroll
                for (int i = 0; i < 2 * kCount; ++i) {
                    const Pack<T> k = loadAligned(keys + (i / 2 * 8 + ownColumn() + i % 2) * kPitch + d);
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

// sums += weights @ (8 * kCount rows of values, 8 * kWidth wide)
template <int kPitch, class T, int kWidth, int kCount>
INFINI_INLINE void addValues(Sums (&sums)[kWidth], const Sums (&weights)[kCount], const T *values) {
    const int lane = threadIdx.x % 32;
    if constexpr (kIsHalf<T>) {
        values += lane % 16 * kPitch + lane / 16 * 8;
#pragma unroll
        for (int i = 0; i < kCount; i += 2) {
            const Fragment p = fragmentOf<T>(weights[i], weights[i + 1]);
#pragma unroll
            for (int j = 0; j < kWidth; j += 2) {
                const Fragment v = loadFragment<true>(values + 8 * i * kPitch + 8 * j);
                multiplyAdd<T>(sums[j], p, v.parts[0], v.parts[1]);
                multiplyAdd<T>(sums[j + 1], p, v.parts[2], v.parts[3]);
            }
        }
    } else {
#pragma unroll 1
        for (int owner = 0; owner < 4; ++owner) { // The lane of the quad that has the key's weights.
#pragma unroll
            for (int i = 0; i < 2 * kCount; ++i) {
                const float upper = __shfl_sync(~0U, weights[i / 2][i % 2], owner, 4);
                const float lower = __shfl_sync(~0U, weights[i / 2][2 + i % 2], owner, 4);
                const T *value = values + (i / 2 * 8 + 2 * owner + i % 2) * kPitch + ownColumn();
#pragma unroll
                for (int j = 0; j < kWidth; ++j) {
                    const float2 v = *reinterpret_cast<const float2 *>(value + 8 * j);
#pragma unroll
                    for (int c = 0; c < 4; ++c)
                        sums[j][c] = fmaf(c < 2 ? upper : lower, c % 2 == 0 ? v.x : v.y, sums[j][c]);
                }
            }
        }
    }
}

} // namespace infini::attention
