#pragma once

#include "infiniop/composite/moe/experts/mixing-device.h"
#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"

namespace infini::experts {

// The L2 cache gives up such lines first, and so keeps the outputs that have only just been written.
INFINI_INLINE float4 loadStreaming(const float *source, bool isDue) {
    float4 v{};
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %5, 0; @p ld.global.cs.v4.f32 {%0, %1, %2, %3}, [%4]; }"
                 : "+f"(v.x), "+f"(v.y), "+f"(v.z), "+f"(v.w)
                 : "l"(source), "r"(int(isDue)));
    return v;
}

// A thread for each pack of a token's outputs, whose rows are padded to whole ones.
template <class T>
__global__ __launch_bounds__(kMixingThreads, 6) void mix(const Mixing mixing, const Mixing::Args args,
                                                         const Divisor packsPerRow) {
    constexpr int kSize = kPackSize<float>, kInFlight = 8;
    struct alignas(kSize * sizeof(T)) Results {
        T of[kSize];
    };
    const Division at = divide(I64(blockIdx.x) * blockDim.x + threadIdx.x, packsPerRow);
    const int first = int(at.remainder) * kSize;
    awaitPreviousKernel();

    if (at.quotient >= mixing.tokens) return;
    float sums[kSize] = {};
#pragma unroll 1
    for (int done = 0; done < mixing.topk; done += kInFlight) {
        const I64 route = at.quotient * mixing.topk + done;
        const float *output = args.outputs + route * mixing.outputPitch + first;
        float4 outputs[kInFlight];
        float weights[kInFlight] = {};
        bool counts[kInFlight] = {};
#pragma unroll
        for (int j = 0; j < kInFlight; ++j, output += mixing.outputPitch)
            outputs[j] = loadStreaming(output, done + j < mixing.topk);
#pragma unroll
        for (int j = 0; j < kInFlight; ++j) {
            const int own = min(j, mixing.topk - done - 1);
            weights[j] = args.weights[route + own];
            counts[j] = mixing.counts(args, route + own) & (own == j);
        }
#pragma unroll
        for (int j = 0; j < kInFlight; ++j) {
            const float values[] = {outputs[j].x, outputs[j].y, outputs[j].z, outputs[j].w};
#pragma unroll
            for (int i = 0; i < kSize; ++i) sums[i] = counts[j] ? fmaf(weights[j], values[i], sums[i]) : sums[i];
        }
    }
    T *const y = static_cast<T *>(args.y) + at.quotient * mixing.yPitch + first;
    if (first + kSize <= mixing.width && reinterpret_cast<U64>(y) % sizeof(Results) == 0) {
        *reinterpret_cast<Results *>(y) = {
            {narrow<T>(sums[0]), narrow<T>(sums[1]), narrow<T>(sums[2]), narrow<T>(sums[3])}};
    } else {
#pragma unroll
        for (int i = 0; i < kSize; ++i) {
            if (first + i < mixing.width) y[i] = narrow<T>(sums[i]);
        }
    }
#pragma unroll 1
    for (I64 j = at.remainder; j < mixing.topk; j += packsPerRow.value)
        mixing.experts.require(args.ids[at.quotient * mixing.topk + j]);
}

} // namespace infini::experts
