#pragma once

#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/elementwise/copy/cuda/params.h"

namespace infini::copy {

// The block's matrices, and where its tile starts in them.
template <class T, int kRows, int kColumns> struct Tile {
    T *dst;
    const T *src;
    I64 row, column;

    template <class Batches> INFINI_INLINE Tile(const TransposeParams &params, const Batches &batches) {
        // Consecutive blocks write neighbouring tiles, which measures faster than reading them.
        row = I64(blockIdx.x % params.tilesDown) * kRows;
        column = I64(blockIdx.x / params.tilesDown % params.tilesAcross) * kColumns;
        const Offsets<2> batch = batches.offsetsAt(blockIdx.x / params.tilesDown / params.tilesAcross);
        dst = static_cast<T *>(params.dst) + batch.of[0] + column * params.dstPitch + row;
        src = static_cast<const T *>(params.src) + batch.of[1] + row * params.srcPitch + column;
    }

    // Of the matrix from the tile's start on, as far as a kernel looks.
    INFINI_INLINE int rowsLeft(const TransposeParams &params) const {
        return int(min(params.rows - row, I64(2 * kRows)));
    }
    INFINI_INLINE int columnsLeft(const TransposeParams &params) const {
        return int(min(params.columns - column, I64(2 * kColumns)));
    }
};

// For matrices whose rows all start and end on pack boundaries.
template <class T, int kRows, int kColumns, int kCapacity>
__global__
__launch_bounds__(kTransposeThreads) void transposePacks(const __grid_constant__ TransposeParams params,
                                                         const __grid_constant__ Nest<2, kCapacity> batches) {
    constexpr int kSize = kPackSize<T>;
    constexpr int kSteps = kRows * kColumns / kSize / kTransposeThreads;
    __shared__ __align__(kPackBytes) T staged[kRows][kColumns];
    // Each group of kSize rows permutes its packs differently, which spreads a column over all banks.
    const auto cell = [&](int r, int c) { return &staged[r][c ^ (r / kSize % 8 * kSize)]; };
    const Tile<T, kRows, kColumns> tile(params, batches);
    const int rows = tile.rowsLeft(params);
    const int columns = tile.columnsLeft(params);
    awaitPreviousKernel();

#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
        const unsigned element = (step * kTransposeThreads + threadIdx.x) * kSize;
        const int r = element / kColumns;
        const int c = element % kColumns;
        if (r < rows && c < columns) startCopyToShared(cell(r, c), tile.src + r * params.srcPitch + c);
    }
    awaitCopiesToShared();
    __syncthreads();
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
        const unsigned element = (step * kTransposeThreads + threadIdx.x) * kSize;
        const int c = element / kRows;
        const int r = element % kRows;
        if (r >= rows || c >= columns) continue;
        const T *top = cell(r, c);
        storeAligned(Pack<T>::from([&](int i) { return top[i * kColumns]; }), tile.dst + c * params.dstPitch + r);
    }
}

// For any alignment. Writing part of a sector is slow, so each row of dst moves its share of the tile back to a sector
// boundary, and the tile includes the rows of src above it that this needs. Those keep their misalignment when staged.
template <class T, int kRows, int kColumns, int kCapacity>
__global__
__launch_bounds__(kTransposeThreads) void transposeRagged(const __grid_constant__ TransposeParams params,
                                                          const __grid_constant__ Nest<2, kCapacity> batches) {
    constexpr int kSize = kPackSize<T>;
    constexpr int kAbove = kSectorBytes / sizeof(T);
    constexpr int kPacksAcross = kColumns / kSize + 1;
    __shared__ __align__(kPackBytes) T staged[(kAbove + kRows) * (kPacksAcross * kSize + 1)];
    // A spare pack after every kSize rows spreads a column over the banks.
    const auto stagedRow = [&](unsigned fromTop) {
        return staged + (fromTop * kPacksAcross + fromTop / kSize) * kSize;
    };
    const Tile<T, kRows, kColumns> tile(params, batches);
    const int rows = tile.rowsLeft(params);
    const int columns = tile.columnsLeft(params);
    const int firstRow = tile.row == 0 ? 0 : -kAbove;
    awaitPreviousKernel();

#pragma unroll 1
    for (unsigned i = threadIdx.x; i < (kAbove + kRows) * kPacksAcross; i += kTransposeThreads) {
        const int r = int(i / kPacksAcross) - kAbove;
        const T *line = tile.src + r * params.srcPitch;
        const int c = int(i % kPacksAcross) * kSize - misalignmentOf(line);
        T *pack = stagedRow(r + kAbove) + i % kPacksAcross * kSize;
        if (r < firstRow || r >= rows || c >= min(columns, kColumns)) continue;
        if ((c >= 0 || tile.column > 0) && c + kSize <= columns) {
            startCopyToShared(pack, line + c);
        } else {
            *reinterpret_cast<Pack<T> *>(pack) = Slot<T>(c, columns).load(line, 1);
        }
    }
    awaitCopiesToShared();
    __syncthreads();

    const unsigned topShift = misalignmentOf(tile.src - kAbove * params.srcPitch);
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < kRows / kSize * min(columns, kColumns); i += kTransposeThreads) {
        const int c = i / (kRows / kSize);
        T *line = tile.dst + c * params.dstPitch;
        const int r = int(i % (kRows / kSize)) * kSize - int(reinterpret_cast<U64>(line) % kSectorBytes / sizeof(T));
        const Pack<T> pack = Pack<T>::from([&](int j) {
            const unsigned fromTop = r + j + kAbove;
            return stagedRow(fromTop)[(topShift + fromTop * unsigned(params.srcPitch)) % kSize + c];
        });
        Slot<T>(r - firstRow, rows - firstRow).store(pack, line + firstRow, 1);
    }
}

} // namespace infini::copy
