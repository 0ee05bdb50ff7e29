// Products of up to 8 rows with a column-major b, which take as long as reading b. Its columns go from global memory
// straight into the tensor cores' left operand, and the rows of a into the right one. A sum may take its terms in any
// order, so each lane supplies whole packs of both.
//
// An operand has a line for each quad of lanes, but memory is slow to give a warp eight pieces of 64 bytes. So a row or
// column takes several lines, with successive segments of k, and only the sums of equal segments are kept.
#pragma once

#include "infiniop/devices/nvidia/cuda/mma.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/gemm/dense/cuda/finish.cuh"

namespace infini::gemm {

// kAligned promises that rows and columns are whole aligned packs. The warps of a block take turns along k.
template <class T, int kMostRows, bool kAligned>
__global__ __launch_bounds__(
    FewRowsTiling{kMostRows}.threads(),
    FewRowsTiling{kMostRows}.residentBlocks()) void multiplyFewRows(const __grid_constant__ FewRowsParams params) {
    constexpr FewRowsTiling kTiling{kMostRows};
    constexpr int kSegments = kTiling.segments(), kColumns = kTiling.columns(), kWarps = kTiling.threads() / 32;
    constexpr int kLines = 8 / kSegments; // The rows or columns of one load.
    constexpr int kRowTiles = kMostRows / kLines;
    constexpr int kLoads = kAligned ? 4 : 1, kLoadDepth = 4 * kSegments * kPackSize<T>;
    __shared__ float exchange[kWarps * kSegments][kMostRows][kColumns + 1];
    const int warp = threadIdx.x / 32;
    const int line = threadIdx.x % 32 / 4 / kSegments;
    const int segment = threadIdx.x / 4 % kSegments;
    const I64 firstColumn = I64(blockIdx.x) * kColumns;
    const auto columnAt = [&](int i) {
        return static_cast<const T *>(params.b) + min(firstColumn + kLines * i + line, params.n - 1) * params.bPitch;
    };
    const auto rowAt = [&](int i) {
        return static_cast<const T *>(params.a) + min(kLines * i + line, params.m - 1) * params.aPitch;
    };
    awaitPreviousKernel();

    Accumulator sums[kRowTiles] = {};
#pragma unroll 1
    for (int first = warp * kLoads * kLoadDepth; first < params.k; first += kWarps * kLoads * kLoadDepth) {
        const auto packOf = [&](const T *from, int u, bool once) {
            const int at = first + u * kLoadDepth + threadIdx.x % (4 * kSegments) * kPackSize<T>;
            if constexpr (!kAligned) return Slot<T>(at, params.k).load(from, 1);
            return at >= params.k ? Pack<T>{} : (once ? loadOnce(from + at) : loadAligned(from + at));
        };
        Pack<T> b[2][kLoads], a[kLoads][kRowTiles];
#pragma unroll
        for (int i = 0; i < 2 * kLoads; ++i) b[i / kLoads][i % kLoads] = packOf(columnAt(i / kLoads), i % kLoads, true);
#pragma unroll
        for (int i = 0; i < kLoads * kRowTiles; ++i)
            a[i / kRowTiles][i % kRowTiles] = packOf(rowAt(i % kRowTiles), i / kRowTiles, false);
        __syncwarp(); // Keeps the compiler from putting off loads.
#pragma unroll
        for (int i = 0; i < 2 * kLoads; ++i) {
            const int u = i / 2, word = i % 2 * 2;
            const U32 *upper = b[0][u].words + word, *lower = b[1][u].words + word;
#pragma unroll
            for (int r = 0; r < kRowTiles; ++r) {
                multiplyAdd<T>(sums[r], {{upper[0], lower[0], upper[1], lower[1]}}, a[u][r].words[word],
                               a[u][r].words[word + 1]);
            }
        }
    }

#pragma unroll
    for (int i = 0; i < 4 * kRowTiles; ++i) {
        const int lineOfA = i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2;
        if (lineOfA % kSegments == segment)
            exchange[warp * kSegments + segment][lineOfA / kSegments][i % 4 / 2 * kLines + line] = sums[i / 4][i % 4];
    }
    __syncthreads();
    const int row = threadIdx.x / kColumns;
    const int column = threadIdx.x % kColumns;
    if (row >= params.m || firstColumn + column >= params.n) return;
    float sum = 0;
#pragma unroll
    for (int i = 0; i < kWarps * kSegments; ++i) sum += exchange[i][row][column];
    finish(params, static_cast<T *>(params.c) + row * params.cPitch + firstColumn + column, sum);
}

} // namespace infini::gemm
