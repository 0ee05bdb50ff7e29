// What users' kernels get from #include <infiniop/device.cuh>, with or without a toolkit.
#pragma once

#include "infiniop/devices/nvidia/cuda/types.cuh"

namespace infiniop {

// A 16-bit number that converts to and from float, in which all its arithmetic is done.
template <class Format> struct Half {
    Half() = default;
    __device__ Half(float value) : stored(infini::narrow<Format>(value)) {}
    __device__ operator float() const { return infini::widen(stored); }
    __device__ Half &operator+=(float value) { return *this = *this + value; }
    __device__ Half &operator-=(float value) { return *this = *this - value; }
    __device__ Half &operator*=(float value) { return *this = *this * value; }
    __device__ Half &operator/=(float value) { return *this = *this / value; }

    Format stored;
};

using f16 = Half<infini::F16>;
using bf16 = Half<infini::BF16>;

// The parameter for a tensor that is passed as a view. Strides count elements.
template <class T, int kRank> struct TensorView {
    static_assert(kRank > 0, "pass a tensor of rank 0 as a pointer");
    T *data;
    long long shape[kRank];
    long long strides[kRank];

    template <class... Indices> __device__ T &operator()(Indices... indices) const {
        static_assert(sizeof...(indices) == kRank, "give one index for each dimension");
        const long long position[] = {static_cast<long long>(indices)...};
        long long offset = 0;
        for (int d = 0; d < kRank; ++d) offset += position[d] * strides[d];
        return data[offset];
    }

    // Counts through the elements in row-major order.
    __device__ T &operator[](long long index) const {
        long long offset = 0;
        for (int d = kRank - 1; d > 0; index /= shape[d--]) offset += index % shape[d] * strides[d];
        return data[offset + index * strides[0]];
    }

    __device__ long long size() const {
        long long count = 1;
        for (int d = 0; d < kRank; ++d) count *= shape[d];
        return count;
    }
};

} // namespace infiniop
