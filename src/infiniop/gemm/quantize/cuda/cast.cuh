// Dense elements to and from F8.
#pragma once

#include "infiniop/devices/nvidia/cuda/f8.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/gemm/quantize/cuda/codes.cuh"
#include "infiniop/gemm/quantize/cuda/params.h"

namespace infini::quantize {

template <class T, class Value> INFINI_INLINE Codes<T> f8CodesOf(Value value) {
    Codes<T> codes;
#pragma unroll
    for (int w = 0; w < kPackSize<T> / 4; ++w) codes.words[w] = encodeFour([&](int i) { return value(4 * w + i); });
    return codes;
}

// kWhole says that all of the block's packs are, and are aligned.
template <class T, bool kEncodes, bool kWhole> INFINI_INLINE void castTile(T *values, I8 *codes, I64 count) {
    constexpr int kSize = kPackSize<T>, kCount = kWhole ? kInFlight : 1;
#pragma unroll 1
    for (int first = threadIdx.x * kSize; first < kInFlight * kThreads * kSize; first += kCount * kThreads * kSize) {
        const Slot<T> slot(first, count);
        const int present = kWhole ? kSize : slot.end;
        Pack<T> packs[kCount];
        Codes<T> given[kCount];
#pragma unroll
        for (int u = 0, at = first; u < kCount; ++u, at += kThreads * kSize) {
            if constexpr (kEncodes) packs[u] = kWhole ? loadAligned(values + at) : slot.load(values, 1);
            if constexpr (!kEncodes) given[u] = Codes<T>::load(codes + at, present, kWhole);
        }
#pragma unroll
        for (int u = 0, at = first; u < kCount; ++u, at += kThreads * kSize) {
            if constexpr (kEncodes) {
                f8CodesOf<T>([&](int i) { return packs[u][i]; }).store(codes + at, present, kWhole);
            } else {
                const Pack<F16> halves = decodeEight(given[u].words[0], given[u].words[kSize / 4 - 1]);
                const Pack<T> pack = Pack<T>::from([&](int i) { return halves[i]; });
                kWhole ? storeAligned(pack, values + at) : slot.store(pack, values, 1);
            }
        }
    }
}

template <class T, bool kEncodes>
__global__ __launch_bounds__(kThreads) void castF8(const __grid_constant__ CastParams params) {
    constexpr int kTile = kInFlight * kThreads * kPackSize<T>;
    const I64 first = I64(blockIdx.x) * kTile, count = params.count - first;
    T *const values = static_cast<T *>(params.values) + first;
    I8 *const codes = static_cast<I8 *>(params.codes) + first;
    awaitPreviousKernel();
    if (count >= kTile && misalignmentOf(values) == 0 && reinterpret_cast<U64>(codes) % kPackSize<T> == 0)
        return castTile<T, kEncodes, true>(values, codes, count);
    castTile<T, kEncodes, false>(values, codes, count);
}

} // namespace infini::quantize
