#pragma once

#include "infiniop/recurrent/cuda/prelude.cuh"

namespace infini::recurrent {

// kLanes lanes keep a channel's state. The block prepares and finishes a tile of tokens with all its threads.
template <class T, int kLanes>
__global__ __launch_bounds__(kThreads) void selectiveScan(const __grid_constant__ Scan p,
                                                          const __grid_constant__ ScanArgs args) {
    constexpr int kChannels = kThreads / kLanes, kWidth = kLanes * kStatesPerLane, kTokens = 32;
    constexpr int kOwn = kTokens * kChannels / kThreads;
    __shared__ float2 steps[kTokens][kChannels]; // The step size, and it times x
    __shared__ float sums[kTokens][kChannels];
    __shared__ __align__(kPackBytes) float b[kTokens][kWidth], c[kTokens][kWidth];
    const unsigned across = (p.channels + kChannels - 1) / kChannels;
    const int firstChannel = blockIdx.x % across * kChannels;
    const Request request{blockIdx.x / across};
    const int length = p.requests.tokens;
    const auto at = [](const void *tensor, I64 offset) { return widen(static_cast<const T *>(tensor)[offset]); };
    // In the recurrence, and around it.
    const int inner = min(firstChannel + int(threadIdx.x) / kLanes, p.channels - 1),
              firstState = threadIdx.x % kLanes * kStatesPerLane;
    const int outer = min(firstChannel + int(threadIdx.x) % kChannels, p.channels - 1),
              ownToken = threadIdx.x / kChannels;
    float *stored = static_cast<float *>(args.state) + p.state.of(request.batch, inner);
    const bool isReal = firstChannel + threadIdx.x / kLanes < p.channels;
    awaitPreviousKernel();

    float state[kStatesPerLane], rates[kStatesPerLane];
#pragma unroll
    for (int i = 0; i < kStatesPerLane; ++i) {
        const bool exists = isReal && firstState + i < p.size;
        state[i] = exists ? stored[firstState + i] : 0;
        rates[i] = exists ? -exp(at(args.logs, inner * p.logPitch + firstState + i)) : 0;
    }
    const float bias = at(args.bias, outer), skip = at(args.skip, outer);
#pragma unroll 1
    for (int first = 0; first < length; first += kTokens) {
        const auto tokenAt = [&](int t) { return min(first + t, length - 1); };
        float x[kOwn], gate[kOwn], dt[kOwn];
#pragma unroll
        for (int i = 0; i < kOwn; ++i) {
            const int token = tokenAt(ownToken + i * kLanes);
            x[i] = at(args.x, p.x.of(request, token) + outer);
            dt[i] = at(args.dt, p.dt.of(request, token) + outer);
            gate[i] = at(args.gate, p.gate.of(request, token) + outer);
        }
#pragma unroll 4
        for (int i = threadIdx.x; i < kTokens * kWidth; i += kThreads) {
            const int n = i % kWidth, token = tokenAt(i / kWidth);
            const float ofB = at(args.b, p.b.of(request, token) + min(n, p.size - 1)),
                        ofC = at(args.c, p.c.of(request, token) + min(n, p.size - 1));
            b[i / kWidth][n] = n < p.size ? ofB : 0, c[i / kWidth][n] = n < p.size ? ofC : 0;
        }
#pragma unroll
        for (int i = 0; i < kOwn; ++i) {
            const float step = stepSize(dt[i] + bias);
            steps[ownToken + i * kLanes][threadIdx.x % kChannels] = {step, step * x[i]};
        }
        __syncthreads();
#pragma unroll 4
        for (int t = 0; t < min(kTokens, length - first); ++t) {
            const float2 step = steps[t][threadIdx.x / kLanes];
            const Pack<float> into = loadAligned(b[t] + firstState), from = loadAligned(c[t] + firstState);
            float sum = 0;
#pragma unroll
            for (int i = 0; i < kStatesPerLane; ++i) {
                state[i] = fmaf(expNonPositive(rates[i] * step.x), state[i], step.y * into[i]);
                sum = fmaf(state[i], from[i], sum);
            }
            sum = reduceLanes<kLanes>(sum, Plus());
            if (firstState == 0) sums[t][threadIdx.x / kLanes] = sum;
        }
        __syncthreads();
#pragma unroll
        for (int i = 0; i < kOwn; ++i) {
            const int t = ownToken + i * kLanes;
            if (first + t >= length || firstChannel + threadIdx.x % kChannels >= p.channels) continue;
            static_cast<T *>(args.out)[p.out.of(request, first + t) + outer] =
                narrow<T>(fmaf(skip, x[i], sums[t][threadIdx.x % kChannels]) * timesSigmoid(gate[i], gate[i]));
        }
    }
#pragma unroll
    for (int i = 0; i < kStatesPerLane; ++i) {
        if (isReal && firstState + i < p.size) stored[firstState + i] = state[i];
    }
}

} // namespace infini::recurrent
