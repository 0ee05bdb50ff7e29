#pragma once

#include "infiniop/recurrent/cuda/prelude.cuh"

namespace infini::recurrent {

template <class T, int kTaps> struct Filter {
    float weights[kTaps], bias;

    Filter() = default;
    INFINI_INLINE Filter(const Convolution &p, const ConvolutionArgs &args, int channel)
        : bias(args.bias != nullptr ? widen(static_cast<const T *>(args.bias)[channel * p.biasStride]) : 0) {
#pragma unroll
        for (int i = 0; i < kTaps; ++i)
            weights[i] =
                widen(static_cast<const T *>(args.weight)[channel * p.weightStrides[0] + i * p.weightStrides[1]]);
    }

    template <class Input> INFINI_INLINE float applyTo(Input input) const {
        float sum = bias;
#pragma unroll
        for (int i = 0; i < kTaps; ++i) sum = fmaf(weights[i], input(i), sum);
        return sum;
    }
};

// A thread for each channel of each request does all that touches the state: the first outputs, and the new state.
template <class T, int kTaps>
__global__ __launch_bounds__(kThreads) void convolveStarts(const __grid_constant__ Convolution p,
                                                           const __grid_constant__ ConvolutionArgs args) {
    constexpr int kKept = kTaps - 1;
    const unsigned across = (p.channels + kThreads - 1) / kThreads;
    const int channel = blockIdx.x % across * kThreads + threadIdx.x;
    awaitPreviousKernel();

    if (channel >= p.channels) return;
    const Request request = p.requests.at(args.indices, blockIdx.x / across);
    const Filter<T, kTaps> filter(p, args, channel);
    // Of the old state, followed by the inputs.
    const auto at = [&](int i) {
        if (!request.hasState || i >= kKept + request.length) return T{};
        return i < kKept ? static_cast<const T *>(args.initial)[p.initial.of(request.read, channel, 0, i)]
                         : static_cast<const T *>(args.x)[p.x.of(request, i - kKept) + channel];
    };
    T early[2 * kKept], late[kKept];
#pragma unroll
    for (int i = 0; i < 2 * kKept; ++i) early[i] = at(i);
#pragma unroll
    for (int i = 0; i < kKept; ++i) late[i] = at(request.length + i);
#pragma unroll
    for (int t = 0; t < kKept; ++t) {
        const float sum = filter.applyTo([&](int i) { return widen(early[t + i]); });
        if (t < request.length)
            static_cast<T *>(args.out)[p.out.of(request, t) + channel] = narrow<T>(request.hasState ? sum : 0.0F);
    }
    const auto storeState = [&](I64 slot, const T *inputs) {
#pragma unroll
        for (int i = 0; i < kKept; ++i) static_cast<T *>(args.final)[p.final.of(slot, channel, 0, i)] = inputs[i];
    };
    if (request.hasState && !p.requests.keepsEveryState) storeState(request.write, late);
#pragma unroll 1
    for (int t = 0; t < request.length && p.requests.keepsEveryState; ++t) {
#pragma unroll
        for (int i = 0; i < kKept; ++i) early[i] = i + 1 < kKept ? early[i + 1] : at(kKept + t);
        const I64 slot = p.requests.slotAfter(args.indices, request, t);
        if (slot >= 0) storeState(slot, early);
    }
}

// The other outputs. A thread has a pack of channels, and every `slices`-th run of a request's tokens.
template <class T, int kTaps>
__global__ __launch_bounds__(kThreads) void convolveRuns(const __grid_constant__ Convolution p,
                                                         const __grid_constant__ ConvolutionArgs args,
                                                         const unsigned slices) {
    constexpr int kKept = kTaps - 1, kSize = kPackSize<T>;
    const unsigned across = (p.channels + kThreads * kSize - 1) / (kThreads * kSize);
    const int channel = (blockIdx.x % across * kThreads + threadIdx.x) * kSize;
    const int start = kKept + blockIdx.x / across % slices * kTokensPerThread;
    const Slot<T> slot(channel, p.channels);
    awaitPreviousKernel();

    const Request request = p.requests.at(args.indices, blockIdx.x / across / slices);
    if (channel >= p.channels || start >= request.length) return;
    Filter<T, kTaps> filters[kSize];
#pragma unroll
    for (int c = 0; c < kSize; ++c) filters[c] = Filter<T, kTaps>(p, args, min(channel + c, p.channels - 1));
#pragma unroll 1
    for (int first = start; first < request.length; first += slices * kTokensPerThread) {
        Pack<T> inputs[kKept + kTokensPerThread];
#pragma unroll
        for (int i = 0; i < kKept + kTokensPerThread; ++i)
            inputs[i] = slot.load(
                static_cast<const T *>(args.x) + p.x.of(request, min(first - kKept + i, request.length - 1)), 1);
#pragma unroll
        for (int t = 0; t < kTokensPerThread; ++t) {
            const Pack<T> sums =
                Pack<T>::from([&](int c) { return filters[c].applyTo([&](int i) { return inputs[t + i][c]; }); });
            if (first + t < request.length)
                slot.store(request.hasState ? sums : Pack<T>{},
                           static_cast<T *>(args.out) + p.out.of(request, first + t), 1);
        }
    }
}

} // namespace infini::recurrent
