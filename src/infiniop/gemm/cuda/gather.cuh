// Gathers rows into a swizzled tile with cp.async, since TMA reads only rows that are evenly spaced.
#pragma once

#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/devices/nvidia/cuda/tensor_map.h"
#include "infiniop/gemm/cuda/tiles.h"

namespace infini::gemm {

inline constexpr int kPacksPerTileRow = kSwizzleBytes / kPackBytes;

// Byte `offset` of a row of a swizzled tile.
INFINI_INLINE int swizzledOffset(int row, int offset) { return row * kSwizzleBytes + (offset ^ row % 8 * kPackBytes); }

// Row i of the tile receives the 128 bytes of x[rows[i]] from `offset` on, with zeros beyond `rowBytes`. The rows of x
// are whole aligned packs, and `rows` is in shared memory, with entries up to a multiple of kThreads.
template <int kThreads>
INFINI_INLINE void gatherRows(char *tile, const int *rows, int count, const char *x, U32 pitchBytes, int offset,
                              int rowBytes, int thread) {
    constexpr int kRowsAtOnce = kThreads / kPacksPerTileRow, kBatch = 8;
    static_assert(kRowsAtOnce % 8 == 0);
    const int own = thread % kPacksPerTileRow * kPackBytes;
    const bool isPresent = offset + own < rowBytes;
    const char *source = x + (isPresent ? offset + own : 0);
#pragma unroll 1
    for (int first = thread / kPacksPerTileRow; first < count; first += kBatch * kRowsAtOnce) {
        char *target = tile + swizzledOffset(first, own);
        U32 listed[kBatch];
#pragma unroll
        for (int i = 0; i < kBatch; ++i) listed[i] = rows[first + i * kRowsAtOnce];
#pragma unroll
        for (int i = 0; i < kBatch; ++i) {
            if (first + i * kRowsAtOnce < count)
                startCopyToShared(target + i * kRowsAtOnce * kSwizzleBytes, source + U64(listed[i]) * pitchBytes,
                                  isPresent);
        }
    }
}

// The L2 cache gives up such lines first, and so keeps x for its other routes.
template <class T> INFINI_INLINE void storeStreaming(const Pack<T> &pack, T *destination) {
    asm volatile("st.global.cs.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(destination), "r"(pack.words[0]),
                 "r"(pack.words[1]), "r"(pack.words[2]), "r"(pack.words[3])
                 : "memory");
}

// The same into global memory, once, for rows that many tiles will read. A warp copies each row that is in a group.
template <class T>
__global__ __launch_bounds__(kSortingThreads) void sortRows(const __grid_constant__ RowGroups rows, T *sorted,
                                                            const T *x, I64 pitch, int width) {
    constexpr int kInFlight = 4, kSize = kPackSize<T>;
    const int position = blockIdx.x * (kSortingThreads / 32) + threadIdx.x / 32;
    awaitPreviousKernel();
    if (position >= rows.count) return;
    const unsigned listed = rows.order[position];
    if (position < rows.offsets[0] || position >= rows.offsets[rows.groups]) return;
    const T *source = x + listed / rows.fanOut * pitch;
    T *target = sorted + I64(position) * ((width + kSize - 1) / kSize * kSize);
#pragma unroll 1
    for (int first = threadIdx.x % 32 * kSize; first < width; first += 32 * kSize * kInFlight) {
        Pack<T> packs[kInFlight];
#pragma unroll
        for (int i = 0; i < kInFlight; ++i) packs[i] = Slot<T>(first + 32 * kSize * i, width).load(source, 1);
#pragma unroll
        for (int i = 0; i < kInFlight; ++i) {
            if (first + 32 * kSize * i < width) storeStreaming(packs[i], target + first + 32 * kSize * i);
        }
    }
}

} // namespace infini::gemm
