// What some problems need before and after gemm.cuh.
#pragma once

#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/gemm/mixed/cuda/store.cuh"

namespace infini::mixed {

// Copies x to rows of whole aligned packs, a thread for each. X is U16, or float, which is written as kTermsOfF32
// matrices of BF16 that add up to it exactly.
template <class X> __global__ __launch_bounds__(kRowThreads) void stageRows(const __grid_constant__ Staging staging) {
    const I64 index = I64(blockIdx.x) * kRowThreads + threadIdx.x;
    const Division at = divide(index, staging.packsPerRow);
    awaitPreviousKernel();
    if (index >= staging.packs) return;

    const X *const row = static_cast<const X *>(staging.x) + at.quotient * staging.xPitch;
    X values[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
        const int place = 8 * int(at.remainder) + i;
        const unsigned k = staging.order != nullptr ? staging.order[place] : place;
        values[i] = k < staging.width ? row[k] : X{};
    }
#pragma unroll
    for (int term = 0; term < (kSame<X, float> ? kTermsOfF32 : 1); ++term) {
        const auto pack = Pack<U16>::from([&](int i) {
            if constexpr (kSame<X, float>) {
                const U32 head = isnan(values[i]) ? 0x7FC00000 : __float_as_uint(values[i]) & 0xFFFF0000U;
                values[i] = isfinite(values[i]) ? values[i] - __uint_as_float(head) : 0;
                return U16(head >> 16);
            } else {
                return values[i];
            }
        });
        storeAligned(pack, static_cast<U16 *>(staging.y) + 8 * (term * staging.packs + index));
    }
}

// Adds up the partials of split-K, whose rows are whole quads. A thread for each.
__global__ __launch_bounds__(kRowThreads) void sumSplits(const __grid_constant__ Summing summing) {
    const I64 index = I64(blockIdx.x) * kRowThreads + threadIdx.x;
    const Division at = divide(index, summing.quadsPerRow);
    awaitPreviousKernel();
    if (index >= summing.quads) return;

    float4 total{};
#pragma unroll 4
    for (int split = 0; split < summing.splits; ++split)
        total = total + reinterpret_cast<const float4 *>(summing.partials)[split * summing.quads + index];
    const int n = 4 * int(at.remainder);
    storeQuads<1>(summing.y, summing.yType, at.quotient * summing.yPitch + n, 0, 1, summing.columns - n, {total});
}

} // namespace infini::mixed
