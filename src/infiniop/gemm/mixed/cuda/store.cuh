#pragma once

#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/gemm/mixed/cuda/params.h"

namespace infini::mixed {

INFINI_INLINE float4 operator+(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }

template <class Out, int kCount>
INFINI_INLINE void storeQuads(Out *first, I64 pitch, int count, int room, const float4 (&quads)[kCount]) {
    if (room >= 4 && (misalignmentOf(first) | pitch) % 4 == 0) {
#pragma unroll
        for (int i = 0; i < kCount; ++i) {
            const float4 v = quads[i];
            if (i >= count) continue;
            if constexpr (kIsHalf<Out>) {
                *reinterpret_cast<uint2 *>(first + i * pitch) = {narrowPair<Out>(v.x, v.y), narrowPair<Out>(v.z, v.w)};
            } else {
                *reinterpret_cast<float4 *>(first + i * pitch) = v;
            }
        }
        return;
    }
#pragma unroll
    for (int i = 0; i < 4 * kCount; ++i) {
        const float values[] = {quads[i / 4].x, quads[i / 4].y, quads[i / 4].z, quads[i / 4].w};
        if (i / 4 < count && i % 4 < room) first[i / 4 * pitch + i % 4] = narrow<Out>(values[i % 4]);
    }
}

// Writes the first `count` quads, a pitch apart from y[at] on, and of each as much as there is `room` for.
template <int kCount>
INFINI_INLINE void storeQuads(void *y, RealType type, I64 at, I64 pitch, int count, int room,
                              const float4 (&quads)[kCount]) {
    if (type == RealType::kBF16) return storeQuads(static_cast<BF16 *>(y) + at, pitch, count, room, quads);
    if (type == RealType::kF16) return storeQuads(static_cast<F16 *>(y) + at, pitch, count, room, quads);
    storeQuads(static_cast<float *>(y) + at, pitch, count, room, quads);
}

} // namespace infini::mixed
