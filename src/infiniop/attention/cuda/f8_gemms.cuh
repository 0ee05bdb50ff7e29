// The GEMMs of warp_gemms.cuh on tiles of F8, which are decoded in registers. They run in F16, to which the hardware
// converts. ldmatrix moves pairs of bytes, so each takes the elements of a head in an order of its own.
#pragma once

#include "infiniop/attention/cuda/warp_gemms.cuh"

namespace infini::attention {

// Turns a warp's 16 queries into F16, in the order in which gemmF8QK meets the keys. A power of two keeps each row in
// range, and `factors` undo it. All warps of the block call this, and one of those that share the rows `writes`.
template <class T, int kHeadDim>
INFINI_INLINE void prepareQueries(SharedRows<T, kHeadDim> queries, bool writes, float (&factors)[2]) {
    float scales[2];
#pragma unroll
    for (int r = 0; r < 2; ++r) {
        float largest = 0;
#pragma unroll 1
        for (int d = threadIdx.x % 4 * 8; d < kHeadDim; d += 32) {
            const Pack<T> q = loadAligned(queries.at(ownRow() + 8 * r, d));
#pragma unroll
            for (int i = 0; i < 8; ++i) largest = fmaxf(largest, fabsf(q[i]));
        }
        const U32 exponent = min(max(__float_as_uint(reduceLanes<4>(largest, FloatMax())) >> 23, 15U), 254U);
        factors[r] = __uint_as_float(exponent - 14 << 23);
        scales[r] = __uint_as_float(268 - exponent << 23);
    }
    __syncthreads();
#pragma unroll
    for (int r = 0; r < 2; ++r) {
#pragma unroll 1
        for (int d = threadIdx.x % 4 * 16; writes && d < kHeadDim; d += 64) {
            T *places[] = {queries.at(ownRow() + 8 * r, d), queries.at(ownRow() + 8 * r, d + 8)};
            const Pack<T> q[] = {loadAligned(places[0]), loadAligned(places[1])};
#pragma unroll
            for (int half = 0; half < 2; ++half) {
                *reinterpret_cast<Pack<F16> *>(places[half]) =
                    Pack<F16>::from([&](int i) { return q[i / 4][i / 2 % 2 * 4 + half * 2 + i % 2] * scales[r]; });
            }
        }
    }
    __syncthreads();
}

template <int kHeadDim, int kCount>
INFINI_INLINE void gemmF8QK(Accumulator (&scores)[kCount], SharedRows<F16, kHeadDim> queries,
                            SharedRows<U8, kHeadDim> keys) {
    const unsigned lane = threadIdx.x % 32;
#pragma unroll 4
    for (int d = 0; d < kHeadDim; d += 32) {
        const Fragment q[] = {loadFragment<false>(queries.at(lane % 16, d | lane / 16 * 8)),
                              loadFragment<false>(queries.at(lane % 16, d + 16 | lane / 16 * 8))};
#pragma unroll
        for (int i = 0; i < kCount; i += 2) {
            const Fragment codes = loadFragment<false>(keys.from(8 * i).at(lane % 16, d | lane / 16 * 16));
#pragma unroll
            for (int half = 0; half < 2; ++half) {
                const Pack<F16> k = decodeEight(codes.parts[2 * half], codes.parts[2 * half + 1]);
                multiplyAdd<F16>(scores[i], q[half], k.words[0], k.words[1]);
                multiplyAdd<F16>(scores[i + 1], q[half], k.words[2], k.words[3]);
            }
        }
    }
}

// Of 16 columns, one accumulator gets the even ones and the next the odd ones.
template <int kValueDim, int kWidth, int kCount>
INFINI_INLINE void gemmF8PV(Accumulator (&acc)[kWidth], const Accumulator (&weights)[kCount],
                            SharedRows<U8, kValueDim> values) {
    const unsigned lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < kCount; i += 2) {
        const Fragment p = fragmentOf<F16>(weights[i], weights[i + 1]);
#pragma unroll
        for (int j = 0; j < kWidth; j += 4) {
            const Fragment codes = loadFragment<true>(values.from(8 * i).at(lane % 16, 8 * j | lane / 16 * 16));
#pragma unroll
            for (int half = 0; half < 2; ++half) {
                const Pack<F16> v = decodeEight(__byte_perm(codes.parts[2 * half], 0, 0x3120),
                                                __byte_perm(codes.parts[2 * half + 1], 0, 0x3120));
                multiplyAdd<F16>(acc[j + 2 * half], p, v.words[0], v.words[2]);
                multiplyAdd<F16>(acc[j + 2 * half + 1], p, v.words[1], v.words[3]);
            }
        }
    }
}

} // namespace infini::attention
