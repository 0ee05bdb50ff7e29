#pragma once

#include "infiniop/composite/moe/experts/mixing-device.h"
#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"

namespace infini::experts {

// A thread for each pack of y. The rows of the outputs are padded to whole packs of it.
template <class T> __global__ void mix(const Mixing mixing, const Mixing::Args args, const Divisor packsPerRow) {
    constexpr int kSize = kPackSize<T>;
    const Division at = divide(I64(blockIdx.x) * blockDim.x + threadIdx.x, packsPerRow);
    awaitPreviousKernel();

    if (at.quotient >= mixing.tokens) return;
    float sums[kSize] = {};
#pragma unroll 8
    for (int j = 0; j < mixing.topk; ++j) {
        const I64 route = at.quotient * mixing.topk + j;
        const bool counts = mixing.counts(args, route);
        const float weight = args.weights[route];
#pragma unroll
        for (int first = 0; first < kSize; first += 4) {
            const Pack<float> pack =
                loadAligned(args.outputs + route * mixing.outputPitch + at.remainder * kSize + first);
#pragma unroll
            for (int i = 0; i < 4; ++i)
                sums[first + i] = counts ? fmaf(weight, pack[i], sums[first + i]) : sums[first + i];
        }
    }
    Slot<T>(at.remainder * kSize, mixing.width)
        .store(Pack<T>::from([&](int i) { return sums[i]; }), static_cast<T *>(args.y) + at.quotient * mixing.yPitch,
               1);
#pragma unroll 1
    for (I64 j = at.remainder; j < mixing.topk; j += packsPerRow.value)
        mixing.experts.require(args.ids[at.quotient * mixing.topk + j]);
}

} // namespace infini::experts
