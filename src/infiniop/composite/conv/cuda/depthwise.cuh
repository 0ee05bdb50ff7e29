// Depthwise convolution along two axes, straight from x, with the padding as a predicate.
#pragma once

#include "infiniop/composite/conv/cuda/params.h"
#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"

namespace infini::conv {

// An output pixel, which steps through the taps of its window.
struct Window {
    const DepthwiseParams &params;
    I64 yOffset, xOffset;
    int top, left, tapRow = 0, tapColumn = 0;

    INFINI_INLINE Window(const DepthwiseParams &params, I64 image, int row, int column)
        : params(params),
          yOffset(image * params.yStrides.image + row * params.yStrides.row + column * params.yStrides.column),
          xOffset(image * params.xStrides.image), top(row * params.rows.step - params.rows.padding),
          left(column * params.columns.step - params.columns.padding) {}

    static INFINI_INLINE Window at(const DepthwiseParams &params, I64 pixel) {
        const Division columns = divide(pixel, params.width);
        const Division rows = divide(columns.quotient, params.height);
        return {params, rows.quotient, int(rows.remainder), int(columns.remainder)};
    }

    INFINI_INLINE int row() const { return top + tapRow * params.rows.dilation; }
    INFINI_INLINE int column() const { return left + tapColumn * params.columns.dilation; }
    INFINI_INLINE bool isInside() const {
        return unsigned(row()) < params.rows.extent && unsigned(column()) < params.columns.extent;
    }
    INFINI_INLINE I64 tapOffset() const {
        return xOffset + row() * params.xStrides.row + column() * params.xStrides.column;
    }
    INFINI_INLINE void advance() {
        const bool wraps = tapColumn + 1 == params.columns.size;
        tapColumn = wraps ? 0 : tapColumn + 1;
        tapRow += wraps;
    }
};

template <class T> INFINI_INLINE float biasOf(const DepthwiseParams &params, I64 filter) {
    return params.bias != nullptr ? widen(static_cast<const T *>(params.bias)[filter * params.biasStride]) : 0.0F;
}

// The channels are last, in aligned packs. A thread takes a pack of one pixel, and a block a slice of the channels,
// whose weights it transposes into shared memory.
template <class T>
__global__ __launch_bounds__(kDepthwiseThreads) void depthwisePacks(const __grid_constant__ DepthwiseParams params) {
    constexpr int kSize = kPackSize<T>, kTapsInFlight = 9;
    __shared__ Pack<T> weights[kMostDepthwiseTaps * kMostSlicePacks];
    const int taps = params.rows.size * params.columns.size, slicePacks = int(params.slicePacks.value);
    const Division block = divide(blockIdx.x, params.slices), thread = divide(threadIdx.x, params.slicePacks);
    const I64 pixel = block.quotient * (blockDim.x / slicePacks) + thread.quotient;
    const I64 firstChannel = block.remainder * slicePacks * kSize, channel = firstChannel + thread.remainder * kSize;
    const bool exists = pixel < params.pixels && channel < params.filters.value;
    Window window = Window::at(params, pixel);
    awaitPreviousKernel();

    Pack<T> inputs[kTapsInFlight];
    const auto loadInputs = [&](int firstTap) {
#pragma unroll
        for (int i = 0; i < kTapsInFlight; ++i, window.advance()) {
            const bool reads = exists && firstTap + i < taps && window.isInside();
            inputs[i] =
                reads ? loadAligned(static_cast<const T *>(params.x) + window.tapOffset() + channel) : Pack<T>{};
        }
    };
    loadInputs(0);
    float sums[kSize];
#pragma unroll
    for (int i = 0; i < kSize; ++i) sums[i] = exists ? biasOf<T>(params, channel + i) : 0.0F;
    // The taps of w are evenly spaced.
    const int channels = int(min(I64(slicePacks * kSize), params.filters.value - firstChannel));
#pragma unroll 4
    for (int i = threadIdx.x; i < channels * taps; i += blockDim.x) {
        const int filter = unsigned(i) / taps, tap = unsigned(i) % taps;
        reinterpret_cast<T *>(weights + tap * slicePacks)[filter] = static_cast<const T *>(
            params.w)[(firstChannel + filter) * params.wStrides.image + tap * params.wStrides.column];
    }
    __syncthreads();
    if (!exists) return;

#pragma unroll 1
    for (int firstTap = 0; firstTap < taps; firstTap += kTapsInFlight) {
        if (firstTap > 0) loadInputs(firstTap);
#pragma unroll
        for (int i = 0; i < kTapsInFlight; ++i) {
            if (firstTap + i >= taps) break;
            const Pack<T> weight = weights[(firstTap + i) * slicePacks + int(thread.remainder)];
#pragma unroll
            for (int c = 0; c < kSize; ++c) sums[c] += inputs[i][c] * weight[c];
        }
    }
    storeAligned(Pack<T>::from([&](int c) { return sums[c]; }), static_cast<T *>(params.y) + window.yOffset + channel);
}

// The same for dense, aligned 3 x 3 filters, of which a thread reads its own as 9 packs. Offsets in an image fit in 32
// bits.
template <class T>
__global__ __launch_bounds__(kDepthwiseThreads) void depthwise3x3(const __grid_constant__ DepthwiseParams params) {
    constexpr int kSize = kPackSize<T>;
    const Division block = divide(blockIdx.x, params.narrowSlices);
    const I64 pixel = block.quotient * (kDepthwiseThreads / kNarrowSlicePacks) + threadIdx.x / kNarrowSlicePacks;
    const int channel = (int(block.remainder) * kNarrowSlicePacks + threadIdx.x % kNarrowSlicePacks) * kSize;
    const bool exists = pixel < params.pixels && channel < params.filters.value;
    const Window window = Window::at(params, pixel);
    const T *x = static_cast<const T *>(params.x) + window.xOffset + channel;
    const T *w = static_cast<const T *>(params.w) + I64(channel) * 9;
    if (exists) prefetchLineToL2(w);
    awaitPreviousKernel();
    if (!exists) return;

    Pack<T> inputs[9], weights[9];
#pragma unroll
    for (int tap = 0; tap < 9; ++tap) {
        const unsigned row = window.top + tap / 3 * params.rows.dilation;
        const unsigned column = window.left + tap % 3 * params.columns.dilation;
        const int offset = row * unsigned(params.xStrides.row) + column * unsigned(params.xStrides.column);
        inputs[tap] = row < params.rows.extent && column < params.columns.extent ? loadAligned(x + offset) : Pack<T>{};
        weights[tap] = loadAligned(w + tap * kSize);
    }
    float sums[kSize] = {};
    if (params.bias != nullptr) {
#pragma unroll
        for (int c = 0; c < kSize; ++c) sums[c] = biasOf<T>(params, channel + c);
    }
#pragma unroll
    for (int i = 0; i < 9 * kSize; ++i) sums[i / 9] += inputs[i % 9][i / 9] * weights[i / kSize][i % kSize];
    storeAligned(Pack<T>::from([&](int c) { return sums[c]; }), static_cast<T *>(params.y) + window.yOffset + channel);
}

// Any strides. A thread takes one output, and its neighbours the next channels or else the next pixels.
template <class T>
__global__ __launch_bounds__(kDepthwiseThreads) void depthwiseElements(const __grid_constant__ DepthwiseParams params) {
    const I64 index = I64(blockIdx.x) * kDepthwiseThreads + threadIdx.x;
    if (index >= params.pixels * params.filters.value) return;
    const bool hasChannelsLast = params.yStrides.channel == 1;
    const Division inner = divide(index, params.filters);
    const Division columns = divide(hasChannelsLast ? inner.quotient : index, params.width);
    const Division rows = divide(columns.quotient, params.height);
    const Division outer =
        hasChannelsLast ? Division{rows.quotient, inner.remainder} : divide(rows.quotient, params.filters);
    const I64 filter = outer.remainder;
    Window window(params, outer.quotient, int(rows.remainder), int(columns.remainder));
    const T *x =
        static_cast<const T *>(params.x) + divide(filter, params.filtersPerChannel).quotient * params.xStrides.channel;
    const T *w = static_cast<const T *>(params.w) + filter * params.wStrides.image;
    awaitPreviousKernel();

    float sum = biasOf<T>(params, filter);
#pragma unroll 3
    for (int tap = 0; tap < params.rows.size * params.columns.size; ++tap, window.advance()) {
        const float weight = widen(w[window.tapRow * params.wStrides.row + window.tapColumn * params.wStrides.column]);
        sum += (window.isInside() ? widen(x[window.tapOffset()]) : 0.0F) * weight;
    }
    static_cast<T *>(params.y)[window.yOffset + filter * params.yStrides.channel] = narrow<T>(sum);
}

} // namespace infini::conv
