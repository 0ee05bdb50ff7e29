// GEMV of one 16-bit row, as in a decoding step, with an RMS norm before it and any epilogue. Each multiprocessor has
// one block, with an equal share of the lines. Its warps split the block's list of units and steps evenly, and each
// streams its weights through stages of its own, so that they meet only at the start and at the end.
//
// A Source knows one layout of weights:
//     kLines, kStepK, kStageBytes   a unit's lines, and a step's length and size
//     kScale                        by which its sums are too small
//     Loader(params)                with seek(first line), prefetch(step, steps), and the three copies that Stream
//     calls Multiplier()                  with add(stage, that step of x), and flush(sums), which starts another unit
#pragma once

#include "infiniop/gemm/row/cuda/epilogue.cuh"
#include "infiniop/gemm/row/cuda/input.cuh"

namespace infini::row {

template <class Source, class T, int kStages, bool kTma>
__global__ __launch_bounds__(32 * kMostWarps, 1) void gemv(const __grid_constant__ Params params) {
    extern __shared__ __align__(kStageAlignment) char rowMemory[];
    __shared__ Mbarrier barriers[kMostWarps][kStages];
    const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
    const Share<Source> share(params);
    const int first = warp * share.stepsOfWarp, all = share.units * share.halves * params.steps;
    Cursor at{first / params.steps, first % params.steps, min(all - first, int(share.stepsOfWarp))};
    float *const sums = reinterpret_cast<float *>(rowMemory + params.sumsAt);
    Stream<Source, kStages, kTma> stream(
        params, share, at, rowMemory + params.stagesAt + warp * (kStages * Source::kStageBytes), barriers[warp]);
    const Input<Source, T> input(params, rowMemory);
    input.prefetch();
    stream.prefetch();
    Epilogue<Source> epilogue(params, share);
    typename Source::Multiplier multiplier;
    awaitPreviousKernel();

    input.startLoads();
    stream.start();
    input.finish();
    epilogue.startLoads();
#pragma unroll 1
    while (at.left > 0) {
        stream.consume([&](const char *stage) { multiplier.add(stage, input.step(at.step)); });
        const int unit = at.unit;
        if (at.advance(params.steps)) multiplier.flush(sums + (unit + warp) * Source::kLines);
    }
    __syncthreads();
    epilogue.write(sums);
}

} // namespace infini::row
