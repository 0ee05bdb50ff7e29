// Products of up to 16 rows with a column-major b, which take as long as reading b. Its columns go from global memory
// straight into the tensor cores' left operand, and the rows of a into the right one. A sum may take its terms in any
// order, so each lane supplies whole packs of both.
#pragma once

#include "infiniop/devices/nvidia/cuda/mma.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/matmul/cuda/finish.cuh"

namespace infini::matmul {

// A block takes 16 * kColumnTiles columns and 8 * kRowTiles rows, and its warps take turns along k. kAligned promises
// that the lines of a and b are whole aligned packs.
template <class T, int kRowTiles, int kColumnTiles, bool kAligned>
__global__ __launch_bounds__(fewRowsThreads(kColumnTiles),
                             2 / kColumnTiles) void multiplyFewRows(const __grid_constant__ FewRowsParams params) {
    constexpr int kWarps = fewRowsThreads(kColumnTiles) / 32;
    constexpr int kColumns = 16 * kColumnTiles;
    constexpr int kQuadDepth = 4 * kPackSize<T>;
    constexpr int kDeep = kAligned ? 4 / kColumnTiles : 1; // Eight packs of b are in flight.
    constexpr int kWarpDepth = kDeep * kQuadDepth;
    __shared__ float exchange[kWarps][8 * kRowTiles][kColumns + 4];
    const int warp = threadIdx.x / 32;
    const int line = threadIdx.x % 32 / 4;
    const I64 firstColumn = I64(blockIdx.x) * kColumns;
    const auto columnAt = [&](int i) {
        return static_cast<const T *>(params.b) + min(firstColumn + i, params.n - 1) * params.bPitch;
    };
    const auto rowAt = [&](int i) { return static_cast<const T *>(params.a) + min(i, params.m - 1) * params.aPitch; };
    const auto packOf = [&](const T *from, int at) {
        if constexpr (kAligned) {
            return at < params.k ? loadAligned(from + at) : Pack<T>{};
        } else {
            return Slot<T>(at, params.k).load(from, 1);
        }
    };
    // A prefetch returns no data, so it may overtake the previous kernel.
    if (threadIdx.x < kColumns) prefetchToL2(columnAt(threadIdx.x), min(params.k, kWarps * kWarpDepth));
    awaitPreviousKernel();

    Sums sums[kColumnTiles][kRowTiles] = {};
#pragma unroll 1
    for (int first = warp * kWarpDepth; first < params.k; first += kWarps * kWarpDepth) {
        const int own = first + threadIdx.x % 4 * kPackSize<T>;
        Pack<T> b[kDeep][2 * kColumnTiles], a[kDeep][kRowTiles];
#pragma unroll
        for (int u = 0; u < kDeep; ++u) {
#pragma unroll
            for (int i = 0; i < 2 * kColumnTiles; ++i) b[u][i] = packOf(columnAt(8 * i + line), own + u * kQuadDepth);
#pragma unroll
            for (int i = 0; i < kRowTiles; ++i) a[u][i] = packOf(rowAt(8 * i + line), own + u * kQuadDepth);
        }
#pragma unroll
        for (int u = 0; u < kDeep; ++u) {
#pragma unroll
            for (int i = 0; i < 2 * kColumnTiles; ++i) {
                const int word = i % 2 * 2;
                const U32 *upper = b[u][i / 2 * 2].words + word;
                const U32 *lower = b[u][i / 2 * 2 + 1].words + word;
#pragma unroll
                for (int r = 0; r < kRowTiles; ++r) {
                    multiplyAdd<T>(sums[i / 2][r], {{upper[0], lower[0], upper[1], lower[1]}}, a[u][r].words[word],
                                   a[u][r].words[word + 1]);
                }
            }
        }
    }

#pragma unroll
    for (int i = 0; i < 4 * kColumnTiles * kRowTiles; ++i) {
        const int part = i % 4, r = i / 4 % kRowTiles, c = i / 4 / kRowTiles;
        exchange[warp][8 * r + threadIdx.x % 4 * 2 + part % 2][16 * c + part / 2 * 8 + line] = sums[c][r][part];
    }
    __syncthreads();
    const int row = threadIdx.x / kColumns;
    const int column = threadIdx.x % kColumns;
    if (row >= params.m || firstColumn + column >= params.n) return;
    float sum = 0;
#pragma unroll
    for (int w = 0; w < kWarps; ++w) sum += exchange[w][row][column];
    finish(params, static_cast<T *>(params.c) + row * params.cPitch + firstColumn + column, sum);
}

} // namespace infini::matmul
