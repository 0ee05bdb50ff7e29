#pragma once

#include "infiniop/attention/rope/cuda/params.h"
#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"

namespace infini::rope {

// The angles of kCount pairs from `first` on.
template <class T, int kCount, class AnySlot> struct Angles {
    T sin[kCount], cos[kCount];

    INFINI_INLINE Angles(const Params &params, I64 token, I64 first) {
        const Tables &tables = params.tables;
        const I64 pairs = params.heads.pairs;
        const T *sinTable = static_cast<const T *>(params.args.sin);
        const T *cosTable = static_cast<const T *>(params.args.cos);
        const I64 time = tables.rowOf(params.args.positions, token, 0);
        if constexpr (kCount == kPackSize<T>) {
            if (tables.axisStride == 0) {
                const AnySlot slot(first, pairs);
                const Pack<T> sines = slot.load(sinTable + time * tables.sinPitch, 1);
                const Pack<T> cosines = slot.load(cosTable + time * tables.cosPitch, 1);
#pragma unroll
                for (int i = 0; i < kCount; ++i) sin[i] = sines.get(i), cos[i] = cosines.get(i);
                return;
            }
        }
        const bool shared = tables.axisStride == 0;
        const I64 height = shared ? time : tables.rowOf(params.args.positions, token, 1);
        const I64 width = shared ? time : tables.rowOf(params.args.positions, token, 2);
#pragma unroll
        for (int i = 0; i < kCount; ++i) {
            const I64 pair = min(first + i, pairs - 1);
            const int axis = shared ? 0 : tables.axisOf(pair, pairs);
            const I64 row = axis == 0 ? time : (axis == 1 ? height : width);
            sin[i] = sinTable[row * tables.sinPitch + pair];
            cos[i] = cosTable[row * tables.cosPitch + pair];
        }
    }

    INFINI_INLINE Wide<T> first(int i, Wide<T> u, Wide<T> v) const {
        return fma(u, widen(cos[i]), -(v * widen(sin[i])));
    }
    INFINI_INLINE Wide<T> second(int i, Wide<T> u, Wide<T> v) const { return fma(v, widen(cos[i]), u * widen(sin[i])); }
};

template <class T, bool kAdjacent, template <class> class AnySlot>
__global__ __launch_bounds__(kThreads) void rotate(const __grid_constant__ Params params,
                                                   const __grid_constant__ Nest<3, 3> tokens) {
    constexpr int kSize = kPackSize<T>;
    const Heads &heads = params.heads;
    const I64 thread = I64(blockIdx.x) * kThreads + threadIdx.x;
    const Division inHead = divide(thread, params.slotsPerHead);
    const Division inToken = divide(inHead.quotient, params.groupsPerToken);
    const Offsets<3> token = tokens.offsetsAt(inToken.quotient);
    const I64 firstHead = inToken.remainder * kHeadsPerThread;
    const int count = int(min(heads.count - firstHead, I64(kHeadsPerThread)));
    T *y = static_cast<T *>(params.args.y) + token.of[0] + firstHead * heads.yStride;
    const T *x = static_cast<const T *>(params.args.x) + token.of[1] + firstHead * heads.xStride;
    awaitPreviousKernel();

    if (thread >= params.threads) return;
    if (inHead.remainder >= params.rotatedSlots) {
        const AnySlot<T> slot((inHead.remainder - params.rotatedSlots) * kSize, heads.headDim - 2 * heads.pairs);
#pragma unroll 1
        for (int h = 0; h < (y != x ? count : 0); ++h) {
            slot.store(slot.load(x + h * heads.xStride + 2 * heads.pairs, 1), y + h * heads.yStride + 2 * heads.pairs,
                       1);
        }
        return;
    }

    const AnySlot<T> slot(inHead.remainder * kSize, (kAdjacent ? 2 : 1) * heads.pairs);
    Pack<T> u[kHeadsPerThread], v[kHeadsPerThread];
#pragma unroll
    for (int h = 0; h < kHeadsPerThread; ++h) {
        if (h >= count) break;
        u[h] = slot.load(x + h * heads.xStride, 1);
        if constexpr (!kAdjacent) v[h] = slot.load(x + h * heads.xStride + heads.pairs, 1);
    }
    const Angles<T, kAdjacent ? kSize / 2 : kSize, AnySlot<T>> angles(params, token.of[2],
                                                                      kAdjacent ? slot.first / 2 : slot.first);
#pragma unroll
    for (int h = 0; h < kHeadsPerThread; ++h) {
        if (h >= count) break;
        T *head = y + h * heads.yStride;
        if constexpr (kAdjacent) {
            slot.store(Pack<T>::from([&](int i) {
                           return i % 2 == 0 ? angles.first(i / 2, u[h][i], u[h][i | 1])
                                             : angles.second(i / 2, u[h][i & ~1], u[h][i]);
                       }),
                       head, 1);
        } else {
            slot.store(Pack<T>::from([&](int i) { return angles.first(i, u[h][i], v[h][i]); }), head, 1);
            slot.store(Pack<T>::from([&](int i) { return angles.second(i, u[h][i], v[h][i]); }), head + heads.pairs, 1);
        }
    }
}

} // namespace infini::rope
