// F32 products, which tensor cores cannot take at full precision.
#pragma once

#include "infiniop/gemm/packed/cuda/finish.cuh"

namespace infini::packed {

// A warp has kFloatRows rows and kFloatColumns columns of weights, and its lanes divide k.
template <class Column>
__global__ __launch_bounds__(kFloatThreads) void multiplyFloats(const __grid_constant__ Params params) {
    const Geometry &g = params.geometry;
    const int lane = threadIdx.x % 32;
    const Division block = divide(blockIdx.x, params.blocksPerTile);
    const int outputs = kFloatColumns / g.halves();
    const int first = (int(block.remainder) * (kFloatThreads / 32) + threadIdx.x / 32) * outputs;
    awaitPreviousKernel();

    const Tile tile = g.partOfTile(params.args, block.quotient, kFloatRows);
    if (tile.expert < 0) return;
    Column columns[kFloatColumns];
#pragma unroll
    for (int c = 0; c < kFloatColumns; ++c) {
        const int n = first + c % outputs;
        columns[c] =
            ColumnPlace(g, g.halves() == 1 ? n : n / 8 * 16 + c / outputs * 8 + n % 8).in<Column>(params, tile.expert);
    }
    I64 inputs[kFloatRows];
#pragma unroll
    for (int r = 0; r < kFloatRows; ++r) inputs[r] = g.inputOf(max(g.rowAt(params.args, tile, r), I64(0)));

    float sums[kFloatRows][kFloatColumns] = {};
#pragma unroll 1
    for (int k = lane * kPackSize<float>; k < g.format.depth; k += 32 * kPackSize<float>) {
        Pack<float> weights[kFloatColumns];
#pragma unroll
        for (int c = 0; c < kFloatColumns; ++c) weights[c] = columns[c].template packAt<false>(g.format, k);
#pragma unroll
        for (int r = 0; r < kFloatRows; ++r) {
            const Pack<float> x =
                packOfLine<false>(static_cast<const float *>(params.args.x) + inputs[r], k, g.format.depth);
#pragma unroll
            for (int i = 0; i < 4 * kFloatColumns; ++i)
                sums[r][i / 4] = fmaf(x[i % 4], weights[i / 4][i % 4], sums[r][i / 4]);
        }
    }

    static_assert(kFloatRows * kFloatColumns == 32);
    float own = 0;
#pragma unroll
    for (int i = 0; i < 32; ++i) {
        const float total = reduceLanes<32>(sums[i / kFloatColumns][i % kFloatColumns], Plus());
        if (i == lane) own = total;
    }
    const float up = __shfl_down_sync(~0U, own, kFloatColumns / 2);
    if (lane % kFloatColumns >= outputs) return;
    finishOutput<float, float>(params, tile.expert, g.rowAt(params.args, tile, lane / kFloatColumns),
                               first + lane % kFloatColumns,
                               [&](int /*index*/, int half) { return half == 0 ? own : up; });
}

} // namespace infini::packed
