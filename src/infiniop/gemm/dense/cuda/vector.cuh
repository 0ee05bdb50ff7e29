// Products of one row with a matrix, which take as long as reading the matrix.
#pragma once

#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/gemm/dense/cuda/finish.cuh"

namespace infini::gemm {

// The offsets of c, a and b for each vector.
using Vectors = Nest<3, 3>;

// A block's columns, its slab of k and its vector.
template <class T> struct Task {
    I64 column, depth;
    const T *a, *b;
    T *c;
    float *partials;

    INFINI_INLINE Task(const VectorParams &params, const Vectors &vectors, int columnsPerBlock, bool rowMajor) {
        const unsigned slab = blockIdx.x / params.columnBlocks % params.slabs;
        const unsigned vector = blockIdx.x / params.columnBlocks / params.slabs;
        const Offsets<3> offsets = vectors.offsetsAt(vector);
        const I64 first = slab * params.slabDepth;
        column = I64(blockIdx.x % params.columnBlocks) * columnsPerBlock;
        depth = min(params.slabDepth, params.k - first);
        c = static_cast<T *>(params.c) + offsets.of[0];
        a = static_cast<const T *>(params.a) + offsets.of[1] + first * params.aStride;
        b = static_cast<const T *>(params.b) + offsets.of[2] + (rowMajor ? first * params.bPitch : first);
        partials = params.partials + (I64(slab) * params.vectors + vector) * params.n;
    }

    INFINI_INLINE void deliver(const VectorParams &params, I64 at, float sum) const {
        if (at >= params.n) return;
        params.slabs == 1 ? finish(params, c + at, sum) : void(partials[at] = sum);
    }
};

// For a column-major b. A group of kThreads threads takes the dot product with one column, which it reads in aligned
// packs with single elements at the ends. kAligned promises that there are none, and that a is aligned too.
template <class T, int kThreads, bool kAligned>
__global__ __launch_bounds__(kVectorThreads) void dotColumns(const __grid_constant__ VectorParams params,
                                                             const __grid_constant__ Vectors vectors) {
    constexpr int kSize = kPackSize<T>;
    constexpr int kStep = kThreads * kSize;
    __shared__ float exchange[kVectorThreads / 32];
    const Task<T> task(params, vectors, kVectorThreads / kThreads, false);
    const int lane = threadIdx.x % kThreads;
    const I64 column = task.column + threadIdx.x / kThreads;
    const T *line = task.b + min(column, params.n - 1) * params.bPitch;
    const int depth = int(task.depth);
    // Shifted reads must stay inside a.
    const int head = kAligned ? 0 : 2 * kSize - misalignmentOf(line);
    const int packed = kAligned ? depth : (params.aStride == 1 ? max(depth - kSize - head, 0) & -kSize : 0);
    awaitPreviousKernel();

    float sum[] = {0};
#pragma unroll 1
    for (int i = lane; i < depth - packed; i += kThreads) {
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
__global__ __launch_bounds__(kVectorThreads) void sumRows(const __grid_constant__ VectorParams params,
                                                          const __grid_constant__ Vectors vectors) {
    constexpr int kSize = kPackSize<T>;
    constexpr int kRows = kVectorThreads / kLanes;
    constexpr int kDeep = kAligned ? kRowPacksInFlight : 1;
    __shared__ float exchange[kRows][kLanes * kSize];
    const Task<T> task(params, vectors, kLanes * kSize, true);
    const int lane = threadIdx.x % kLanes;
    const int group = threadIdx.x / kLanes;
    const I64 column = task.column + lane * kSize;
    const I64 depth = column < params.n ? task.depth : 0;
    awaitPreviousKernel();

    float sums[kSize] = {};
#pragma unroll 1
    for (I64 first = group; first < depth; first += kDeep * kRows) {
        Pack<T> b[kDeep] = {};
        T a[kDeep] = {};
#pragma unroll
        for (int u = 0; u < kDeep; ++u) {
            const I64 row = first + u * kRows;
            if (row >= depth) continue;
            const T *line = task.b + row * params.bPitch;
            b[u] = kAligned ? loadAligned(line + column) : Slot<T>(column, params.n).load(line, 1);
            a[u] = task.a[row * params.aStride];
        }
#pragma unroll
        for (int u = 0; u < kDeep; ++u) {
#pragma unroll
            for (int i = 0; i < kSize; ++i) sums[i] = fmaf(widen(a[u]), b[u][i], sums[i]);
        }
    }
#pragma unroll
    for (int i = 0; i < kSize; ++i) exchange[group][lane * kSize + i] = sums[i];
    __syncthreads();
    for (int at = threadIdx.x; at < kLanes * kSize; at += kVectorThreads) {
        float sum = 0;
#pragma unroll
        for (int r = 0; r < kRows; ++r) sum += exchange[r][at];
        task.deliver(params, task.column + at, sum);
    }
}

// A quad of threads for each element of c.
template <class T>
__global__ __launch_bounds__(kVectorThreads) void sumSlabs(const __grid_constant__ VectorParams params,
                                                           const __grid_constant__ Vectors vectors) {
    const I64 count = params.vectors * params.n;
    const I64 index = (I64(blockIdx.x) * kVectorThreads + threadIdx.x) / 4;
    T *c = static_cast<T *>(params.c) + vectors.offsetsAt(index / params.n).of[0] + index % params.n;
    awaitPreviousKernel();
    float sum = 0;
#pragma unroll 8
    for (unsigned slab = threadIdx.x % 4; slab < (index < count ? params.slabs : 0); slab += 4)
        sum += params.partials[slab * count + index];
    sum = reduceLanes<4>(sum, Plus());
    if (index < count && threadIdx.x % 4 == 0) finish(params, c, sum);
}

} // namespace infini::gemm
