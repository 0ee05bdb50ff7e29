// Steps 1 to 3 of ops/sampler.h: the bias, the penalties and the bitmask.
#pragma once

#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/sort/sample/cuda/parameters.cuh"

namespace infini::sample {

template <class T>
__global__ __launch_bounds__(kScoreThreads) void processScores(const __grid_constant__ ScoreParams params) {
    const int row = blockIdx.x / params.blocksPerRow;
    const int first = blockIdx.x % params.blocksPerRow * kScoreThreads * kScoresPerThread + threadIdx.x;
    const I64 number = params.firstRow + row;
    const T *logits = static_cast<const T *>(params.logits.data) + number * params.logits.stride;
    awaitPreviousKernel();

    const float repetition = read(params.repetition, number, 1), frequency = read(params.frequency, number, 0);
    const float presence = read(params.presence, number, 0);
    T given[kScoresPerThread];
    float biases[kScoresPerThread];
    int counts[kScoresPerThread];
    unsigned words[kScoresPerThread];
#pragma unroll
    for (int u = 0; u < kScoresPerThread; ++u) {
        const int at = min(first + u * kScoreThreads, params.vocabulary - 1);
        given[u] = logits[at];
        biases[u] = params.bias.data != nullptr ? params.bias.rowAt(number)[at] : 0;
        counts[u] = params.counts.data != nullptr ? params.counts.rowAt(number)[at] : 0;
        words[u] = params.bitmask.data != nullptr ? params.bitmask.rowAt(number)[at / 32] : ~0U;
    }
#pragma unroll
    for (int u = 0; u < kScoresPerThread; ++u) {
        float x = widen(given[u]) + biases[u];
        if (counts[u] != 0) x = x > 0 ? x / repetition : __fmul_rn(x, repetition);
        if (counts[u] > 0) x -= fmaf(frequency, float(counts[u]), presence);
        if ((words[u] >> threadIdx.x % 32 & 1) == 0) x = __uint_as_float(0xFF800000);
        if (const int at = first + u * kScoreThreads; at < params.vocabulary) params.scores.rowAt(row)[at] = x;
    }
    if (first > 0) return;
    check(params.repetition, repetition), check(params.frequency, frequency), check(params.presence, presence);
}

} // namespace infini::sample
