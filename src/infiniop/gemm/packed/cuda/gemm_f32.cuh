// GEMM in F32, which tensor cores cannot take at full precision.
#pragma once

#include "infiniop/gemm/packed/cuda/output.cuh"

namespace infini::packed {

// A warp has kFloatRows rows and kFloatColumns columns of weights, and its lanes split K.
template <class Column>
__global__ __launch_bounds__(kFloatThreads) void gemmF32(const __grid_constant__ Params params) {
    const GemmSpec &g = params.spec;
    const int lane = threadIdx.x % 32;
    const Division block = divide(blockIdx.x, params.blocksPerTile);
    const int outputs = kFloatColumns / g.projections();
    const int first = (int(block.remainder) * (kFloatThreads / 32) + threadIdx.x / 32) * outputs;
    awaitPreviousKernel();

    const RowTile tile = g.partOfTile(params.args, block.quotient, kFloatRows);
    if (tile.expert < 0) return;
    Column columns[kFloatColumns];
#pragma unroll
    for (int c = 0; c < kFloatColumns; ++c) {
        const int n = first + c % outputs;
        columns[c] = ColumnPlace(g, g.projections() == 1 ? n : n / 8 * 16 + c / outputs * 8 + n % 8)
                         .in<Column>(params, tile.expert);
    }
    I64 inputs[kFloatRows];
#pragma unroll
    for (int r = 0; r < kFloatRows; ++r) inputs[r] = g.inputOf(max(g.rowAt(params.args, tile, r), I64(0)));

    float acc[kFloatRows][kFloatColumns] = {};
#pragma unroll 1
    for (int k = lane * kPackSize<float>; k < g.format.sizeK; k += 32 * kPackSize<float>) {
        Pack<float> weights[kFloatColumns];
#pragma unroll
        for (int c = 0; c < kFloatColumns; ++c) weights[c] = columns[c].template packAt<false>(g.format, k);
#pragma unroll
        for (int r = 0; r < kFloatRows; ++r) {
            const Pack<float> x =
                loadPack<false>(static_cast<const float *>(params.args.x) + inputs[r], k, g.format.sizeK);
#pragma unroll
            for (int i = 0; i < 4 * kFloatColumns; ++i)
                acc[r][i / 4] = fmaf(x[i % 4], weights[i / 4][i % 4], acc[r][i / 4]);
        }
    }

    static_assert(kFloatRows * kFloatColumns == 32);
    float own = 0;
#pragma unroll
    for (int i = 0; i < 32; ++i) {
        const float total = reduceLanes<32>(acc[i / kFloatColumns][i % kFloatColumns], Plus());
        if (i == lane) own = total;
    }
    const float up = __shfl_down_sync(~0U, own, kFloatColumns / 2);
    if (lane % kFloatColumns >= outputs) return;
    writeOutput<float, float>(params, tile.expert, g.rowAt(params.args, tile, lane / kFloatColumns),
                              first + lane % kFloatColumns,
                              [&](int /*index*/, int projection) { return projection == 0 ? own : up; });
}

} // namespace infini::packed
