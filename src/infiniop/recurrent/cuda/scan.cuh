#pragma once

#include "infiniop/recurrent/cuda/prelude.cuh"

namespace infini::recurrent {

// kLanes lanes keep a channel's state. The block prepares and finishes a tile of tokens with all its threads, and goes
// through it while the next one is on its way.
template <class T, int kLanes, int kTokens>
__global__ __launch_bounds__(kThreads) void selectiveScan(const __grid_constant__ Scan p,
                                                          const __grid_constant__ ScanArgs args) {
    constexpr int kChannels = kThreads / kLanes, kWidth = kLanes * kStatesPerLane, kUnrolled = 8;
    constexpr int kOwn = kTokens * kChannels / kThreads, kOwnStates = kTokens * kWidth / kThreads;
    constexpr int kParts = kPackSize<float>;     // In which a channel's sum goes to shared memory.
    __shared__ float2 steps[kTokens][kChannels]; // The step size, and it times x
    __shared__ __align__(kPackBytes) float sums[kTokens][kChannels][kParts], b[kTokens][kWidth], c[kTokens][kWidth];
    const unsigned across = (p.channels + kChannels - 1) / kChannels;
    const int firstChannel = blockIdx.x % across * kChannels;
    const Request request{blockIdx.x / across};
    const int length = p.requests.tokens;
    const auto at = [](const void *tensor, I64 offset) { return static_cast<const T *>(tensor)[offset]; };
    // In the recurrence, and around it.
    const int inner = min(firstChannel + int(threadIdx.x) / kLanes, p.channels - 1),
              firstState = threadIdx.x % kLanes * kStatesPerLane;
    const int outer = min(firstChannel + int(threadIdx.x) % kChannels, p.channels - 1),
              ownToken = threadIdx.x / kChannels, ownState = threadIdx.x % kWidth;
    float *stored = static_cast<float *>(args.state) + p.state.of(request.batch, inner);
    const bool isReal = firstChannel + threadIdx.x / kLanes < p.channels;
    awaitPreviousKernel();

    T x[kOwn], dt[kOwn], gate[kOwn], into[kOwnStates], from[kOwnStates];
    const auto fetch = [&](int first) {
        const auto every = [&](auto &values, const void *tensor, const Strides &strides, int token, int column,
                               bool exists) {
            constexpr int kCount = sizeof(values) / sizeof(T), kApart = kTokens / kCount;
            const T *element = static_cast<const T *>(tensor) + strides.of(request, first + token) + column;
#pragma unroll
            for (int i = 0; i < kCount; ++i, element += kApart * strides.token)
                values[i] = exists && i * kApart < length - first - token ? *element : T{};
        };
        every(x, args.x, p.x, ownToken, outer, true);
        every(dt, args.dt, p.dt, ownToken, outer, true);
        every(gate, args.gate, p.gate, ownToken, outer, true);
        every(into, args.b, p.b, threadIdx.x / kWidth, ownState, ownState < p.size);
        every(from, args.c, p.c, threadIdx.x / kWidth, ownState, ownState < p.size);
    };
    fetch(0);

    float state[kStatesPerLane], rates[kStatesPerLane]; // The latter are for powers of 2.
#pragma unroll
    for (int i = 0; i < kStatesPerLane; ++i) {
        const bool exists = isReal && firstState + i < p.size;
        state[i] = exists ? stored[firstState + i] : 0;
        rates[i] = exists ? -1.44269504F * exp(widen(at(args.logs, inner * p.logPitch + firstState + i))) : 0;
    }
    const auto advance = [&](int t) {
        const float2 step = steps[t][threadIdx.x / kLanes];
        const Pack<float> ofB = loadAligned(b[t] + firstState), ofC = loadAligned(c[t] + firstState);
        float sum = 0;
#pragma unroll
        for (int i = 0; i < kStatesPerLane; ++i) {
            state[i] = fmaf(quickExp2(rates[i] * step.x), state[i], step.y * ofB[i]);
            sum = fmaf(state[i], ofC[i], sum);
        }
        sum = reduceLanes<kLanes / kParts>(sum, Plus());
        if (threadIdx.x % (kLanes / kParts) == 0)
            sums[t][threadIdx.x / kLanes][threadIdx.x % kLanes / (kLanes / kParts)] = sum;
    };
    const float bias = widen(at(args.bias, outer)), skip = widen(at(args.skip, outer));
#pragma unroll 1
    for (int first = 0; first < length; first += kTokens) {
        const int tokens = min(kTokens, length - first);
        float skipped[kOwn], gated[kOwn];
#pragma unroll
        for (int i = 0; i < kOwn; ++i) {
            const float step = stepSize(widen(dt[i]) + bias);
            steps[ownToken + i * kLanes][threadIdx.x % kChannels] = {step, step * widen(x[i])};
            skipped[i] = skip * widen(x[i]);
            gated[i] = timesSigmoid(widen(gate[i]), widen(gate[i]));
        }
#pragma unroll
        for (int i = 0; i < kOwnStates; ++i) {
            const int t = threadIdx.x / kWidth + i * (kThreads / kWidth);
            b[t][ownState] = widen(into[i]), c[t][ownState] = widen(from[i]);
        }
        if (first + kTokens < length) fetch(first + kTokens);
        __syncthreads();
        int done = 0;
#pragma unroll 1
        for (; done + kUnrolled <= tokens; done += kUnrolled) {
#pragma unroll
            for (int t = 0; t < kUnrolled; ++t) advance(done + t);
        }
#pragma unroll 1
        for (; done < tokens; ++done) advance(done);
        __syncthreads();
        T *out = static_cast<T *>(args.out) + p.out.of(request, first + ownToken) + outer;
#pragma unroll
        for (int i = 0; i < kOwn; ++i, out += kLanes * p.out.token) {
            const int t = ownToken + i * kLanes;
            if (t >= tokens || firstChannel + threadIdx.x % kChannels >= p.channels) continue;
            const Pack<float> parts = loadAligned(sums[t][threadIdx.x % kChannels]);
            *out = narrow<T>(((parts[0] + parts[1]) + (parts[2] + parts[3]) + skipped[i]) * gated[i]);
        }
    }
#pragma unroll
    for (int i = 0; i < kStatesPerLane; ++i) {
        if (isReal && firstState + i < p.size) stored[firstState + i] = state[i];
    }
}

} // namespace infini::recurrent
