// GEMV without tensor cores: each row of a by the matrix b, which takes as long as reading b.
#pragma once

#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/gemm/cuda/epilogue.cuh"
#include "infiniop/gemm/dense/cuda/params.h"

namespace infini::gemm {

// The offsets of c, a and b for each vector.
using Vectors = Nest<3, 3>;

// A block's columns, its split of K and its vector.
template <class T> struct GemvTask {
    I64 column, sizeK;
    const T *a, *b;
    T *c;
    float *partials;

    INFINI_INLINE GemvTask(const GemvParams &params, const Vectors &vectors, int columnsPerBlock, bool rowMajor) {
        const unsigned split = blockIdx.x / params.columnBlocks % params.splits;
        const unsigned vector = blockIdx.x / params.columnBlocks / params.splits;
        const Offsets<3> offsets = vectors.offsetsAt(vector);
        const I64 first = split * params.splitLength;
        column = I64(blockIdx.x % params.columnBlocks) * columnsPerBlock;
        sizeK = min(params.splitLength, params.k - first);
        c = static_cast<T *>(params.c) + offsets.of[0];
        a = static_cast<const T *>(params.a) + offsets.of[1] + first * params.aStride;
        b = static_cast<const T *>(params.b) + offsets.of[2] + (rowMajor ? first * params.bPitch : first);
        partials = params.partials + (I64(split) * params.vectors + vector) * params.n;
    }

    INFINI_INLINE void deliver(const GemvParams &params, I64 at, float sum) const {
        if (at >= params.n) return;
        if (params.splits == 1) {
            storeScaled(c + at, sum, params.alpha, params.beta);
        } else {
            partials[at] = sum;
        }
    }
};

// For a column-major b. A group of kThreads threads takes the dot product with one column, which it reads in aligned
// packs with single elements at the ends. kAligned promises that there are none, and that a is aligned too.
template <class T, int kThreads, bool kAligned>
__global__ __launch_bounds__(kGemvThreads) void gemvByColumns(const __grid_constant__ GemvParams params,
                                                              const __grid_constant__ Vectors vectors) {
    constexpr int kSize = kPackSize<T>;
    constexpr int kStep = kThreads * kSize;
    __shared__ float exchange[kGemvThreads / 32];
    const GemvTask<T> task(params, vectors, kGemvThreads / kThreads, false);
    const int lane = threadIdx.x % kThreads;
    const I64 column = task.column + threadIdx.x / kThreads;
    const T *line = task.b + min(column, params.n - 1) * params.bPitch;
    const int sizeK = int(task.sizeK);
    // Shifted reads must stay inside a.
    const int head = kAligned ? 0 : 2 * kSize - misalignmentOf(line);
    const int packed = kAligned ? sizeK : (params.aStride == 1 ? max(sizeK - kSize - head, 0) & -kSize : 0);
    // Weights seldom come from the previous kernel, and a prefetch is harmless if they do. It would slow a matrix
    // whose time is that of reading it.
    const bool isSmall = params.n * params.k * sizeof(T) <= 16 << 20;
    if (const int at = lane * kColumnPacksInFlight * kSize; isSmall && at < sizeK) prefetchLineToL2(line + at);
    awaitPreviousKernel();

    float sum[] = {0};
#pragma unroll 1
    for (int i = lane; i < sizeK - packed; i += kThreads) {
        const int at = i < head ? i : i + packed;
        sum[0] = fmaf(widen(task.a[at * params.aStride]), widen(line[at]), sum[0]);
    }
#pragma unroll 1
    for (int first = lane * kSize; first < packed; first += kColumnPacksInFlight * kStep) {
        Pack<T> a[kColumnPacksInFlight] = {}, b[kColumnPacksInFlight] = {};
#pragma unroll
        for (int u = 0; u < kColumnPacksInFlight; ++u) {
            if (first + u * kStep < packed) b[u] = loadAligned(line + head + first + u * kStep);
        }
#pragma unroll
        for (int u = 0; u < kColumnPacksInFlight; ++u) {
            const T *source = task.a + head + first + u * kStep;
            if (first + u * kStep < packed) a[u] = kAligned ? loadAligned(source) : loadShifted(source);
        }
#pragma unroll
        for (int u = 0; u < kColumnPacksInFlight; ++u) {
#pragma unroll
            for (int i = 0; i < kSize; ++i) sum[0] = fmaf(a[u][i], b[u][i], sum[0]);
        }
    }
    reduceGroup<kThreads>(sum, exchange, Plus());
    if (lane == 0) task.deliver(params, column, sum[0]);
}

// For a row-major b. kLanes threads cover the block's columns with a pack each; the others take further rows.
template <class T, bool kAligned>
__global__ __launch_bounds__(kGemvThreads) void gemvByRows(const __grid_constant__ GemvParams params,
                                                           const __grid_constant__ Vectors vectors) {
    constexpr int kSize = kPackSize<T>;
    constexpr int kRows = kGemvThreads / kLanes;
    constexpr int kDeep = kAligned ? kRowPacksInFlight : 1;
    __shared__ float exchange[kRows][kLanes * kSize];
    const GemvTask<T> task(params, vectors, kLanes * kSize, true);
    const int lane = threadIdx.x % kLanes;
    const int group = threadIdx.x / kLanes;
    const I64 column = task.column + lane * kSize;
    const I64 sizeK = column < params.n ? task.sizeK : 0;
    awaitPreviousKernel();

    float acc[kSize] = {};
#pragma unroll 1
    for (I64 first = group; first < sizeK; first += kDeep * kRows) {
        Pack<T> b[kDeep] = {};
        T a[kDeep] = {};
#pragma unroll
        for (int u = 0; u < kDeep; ++u) {
            const I64 row = first + u * kRows;
            if (row >= sizeK) continue;
            const T *line = task.b + row * params.bPitch;
            b[u] = kAligned ? loadAligned(line + column) : Slot<T>(column, params.n).load(line, 1);
            a[u] = task.a[row * params.aStride];
        }
#pragma unroll
        for (int u = 0; u < kDeep; ++u) {
#pragma unroll
            for (int i = 0; i < kSize; ++i) acc[i] = fmaf(widen(a[u]), b[u][i], acc[i]);
        }
    }
#pragma unroll
    for (int i = 0; i < kSize; ++i) exchange[group][lane * kSize + i] = acc[i];
    __syncthreads();
    for (int at = threadIdx.x; at < kLanes * kSize; at += kGemvThreads) {
        float sum = 0;
#pragma unroll
        for (int r = 0; r < kRows; ++r) sum += exchange[r][at];
        task.deliver(params, task.column + at, sum);
    }
}

// A quad of threads for each element of c.
template <class T>
__global__ __launch_bounds__(kGemvThreads) void reduceSplitK(const __grid_constant__ GemvParams params,
                                                             const __grid_constant__ Vectors vectors) {
    const I64 count = params.vectors * params.n;
    const I64 index = (I64(blockIdx.x) * kGemvThreads + threadIdx.x) / 4;
    T *c = static_cast<T *>(params.c) + vectors.offsetsAt(index / params.n).of[0] + index % params.n;
    awaitPreviousKernel();
    float sum = 0;
#pragma unroll 8
    for (unsigned split = threadIdx.x % 4; split < (index < count ? params.splits : 0); split += 4)
        sum += params.partials[split * count + index];
    sum = reduceLanes<4>(sum, Plus());
    if (index < count && threadIdx.x % 4 == 0) storeScaled(c, sum, params.alpha, params.beta);
}

} // namespace infini::gemm
