#pragma once

#include "infiniop/devices/nvidia/cuda/math.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/elementwise/blas1/cuda/params.h"
#include "infiniop/elementwise/blas1/givens-device.h"

namespace infini::blas1 {

#include "infiniop/elementwise/blas1/formulas-device.h"

// Slots are aligned in y. A shifted load of x may see elements that other threads are writing, but it discards them.
template <class Formula, class T, bool kDense>
__global__ __launch_bounds__(kThreads) void update(const __grid_constant__ Params params) {
    using V = Wide<T>;
    T *x = static_cast<T *>(params.args.x);
    T *y = static_cast<T *>(params.args.y);
    const I64 xStride = kDense ? 1 : params.xStride;
    const I64 yStride = kDense ? 1 : params.yStride;
    Slot<T> slots[kSlotsPerThread];
#pragma unroll
    for (int u = 0; u < kSlotsPerThread; ++u)
        slots[u] = Slot<T>::ofOutput((I64(blockIdx.x) * kSlotsPerThread + u) * kThreads + threadIdx.x, y, yStride,
                                     params.count);
    awaitPreviousKernel();

    T stored[Formula::kScalars + 1] = {};
#pragma unroll
    for (int i = 0; i < Formula::kScalars; ++i) stored[i] = *static_cast<const T *>(params.args.scalars[i]);
    Pack<T> xs[kSlotsPerThread] = {}, ys[kSlotsPerThread];
#pragma unroll
    for (int u = 0; u < kSlotsPerThread; ++u) {
        if constexpr (Formula::kX != Use::kNone) xs[u] = slots[u].load(x, xStride);
        ys[u] = slots[u].load(y, yStride);
    }
    V scalars[Formula::kScalars + 1];
#pragma unroll
    for (int i = 0; i <= Formula::kScalars; ++i) scalars[i] = widen(stored[i]);

#pragma unroll
    for (int u = 0; u < kSlotsPerThread; ++u) {
        V newX[kPackSize<T>], newY[kPackSize<T>];
#pragma unroll
        for (int i = 0; i < kPackSize<T>; ++i) {
            newX[i] = xs[u][i];
            newY[i] = ys[u][i];
            Formula()(scalars, newX[i], newY[i]);
        }
        if constexpr (Formula::kX == Use::kUpdate)
            slots[u].store(Pack<T>::from([&](int i) { return newX[i]; }), x, xStride);
        slots[u].store(Pack<T>::from([&](int i) { return newY[i]; }), y, yStride);
    }
}

// One thread.
template <class Rotation, class T>
__global__ void construct(const __grid_constant__ Args args, const double underflow) {
    awaitPreviousKernel();
    double values[kMaxScalars] = {};
#pragma unroll
    for (int i = 0; i < Rotation::kRead; ++i) values[i] = widen(*static_cast<const T *>(args.scalars[i]));
    const unsigned changed = Rotation()(values, underflow);
#pragma unroll
    for (int i = 0; i < kMaxScalars; ++i) {
        if ((changed >> i & 1U) != 0) *static_cast<T *>(args.scalars[i]) = narrow<T>(Wide<T>(values[i]));
    }
}

} // namespace infini::blas1
