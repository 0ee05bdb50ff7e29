#pragma once

#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/gemm/cuda/output.cuh"

namespace infini::gemm {

// Adds up the splits in their order, and finishes the epilogue. The rows of `partials` are whole runs of 64 places.
__global__ __launch_bounds__(kReductionThreads) void reduceSplits(const __grid_constant__ Output out,
                                                                  const __grid_constant__ Output partials, int rows,
                                                                  int splits) {
    const QuadPair<64> pair(out, threadIdx.x);
    const unsigned run = blockIdx.x * (kReductionThreads / pair.kThreads) + threadIdx.x / pair.kThreads;
    const unsigned runsPerRow = partials.columns / 64;
    const int row[] = {int(run / runsPerRow)};
    awaitPreviousKernel();

    if (row[0] >= rows) return;
    const float *source = static_cast<const float *>(partials.y) + I64(run) * 64 + pair.first;
    float values[2][4] = {};
#pragma unroll 4
    for (int split = 0; split < splits; ++split) {
#pragma unroll
        for (int quad = 0; quad < 2; ++quad) {
            const Pack<float> part = loadAligned(source + split * partials.splitStride + quad * pair.distance);
#pragma unroll
            for (int i = 0; i < 4; ++i) values[quad][i] += part[i];
        }
    }
    pair.finish(out, 0, row, run % runsPerRow * 64, values);
}

} // namespace infini::gemm
