#pragma once

#include "infiniop/composite/linalg/lu/cuda/params.h"
#include "infiniop/devices/nvidia/cuda/sync.cuh"

namespace infini::lu {

// The bits of a magnitude order it, with NaN above everything.
struct Candidate {
    U64 magnitude;
    unsigned row;
};

INFINI_INLINE U64 magnitudeOf(float x) { return U64(__float_as_uint(fabsf(x))) << 32; }
INFINI_INLINE U64 magnitudeOf(double x) { return U64(__double_as_longlong(fabs(x))); }

// The largest, and of those the first.
template <class T> INFINI_INLINE Candidate bestOfLanes(Candidate own) {
    const unsigned high = unsigned(own.magnitude >> 32);
    U64 best = U64(__reduce_max_sync(~0U, high)) << 32;
    if constexpr (sizeof(T) == 8) best |= __reduce_max_sync(~0U, high == best >> 32 ? unsigned(own.magnitude) : 0);
    return {best, __reduce_min_sync(~0U, own.magnitude == best ? own.row : ~0U)};
}

// One block, in which a thread always has the same rows. The panel is worked on in shared memory if it fits.
template <class T, bool kInShared>
__global__ __launch_bounds__(kMostThreads) void factorPanel(const Panel panel, const PanelArgs args) {
    extern __shared__ double staged[];
    __shared__ Candidate ofWarps[32];
    __shared__ T pivotRow[kWidestPanel];
    T *square = static_cast<T *>(args.square);
    const auto at = [&](int column, int row) -> T & {
        if constexpr (kInShared) return reinterpret_cast<T *>(staged)[column * panel.size + row];
        return square[column * panel.pitch + row];
    };
    const int thread = threadIdx.x;
    awaitPreviousKernel();

    for (int row = thread; kInShared && row < panel.size; row += blockDim.x) {
#pragma unroll 8
        for (int column = 0; column < panel.width; ++column) at(column, row) = square[column * panel.pitch + row];
    }
    T ownPivot = 1; // Thread j keeps those of column j.
    int ownSwap = thread;
    for (int j = 0; j < panel.width; ++j) {
        Candidate best{0, ~0U};
        for (int row = thread; row < panel.size; row += blockDim.x) {
            const U64 magnitude = magnitudeOf(at(j, row));
            if (row >= j && (magnitude > best.magnitude || best.row == ~0U)) best = {magnitude, unsigned(row)};
        }
        best = bestOfLanes<T>(best);
        if (thread % 32 == 0) ofWarps[thread / 32] = best;
        __syncthreads();
        if (thread < 32) {
            const int row = int(bestOfLanes<T>(ofWarps[min(thread, int(blockDim.x) / 32 - 1)]).row);
            if (thread < panel.width) {
                const T lifted = at(thread, row);
                at(thread, row) = at(thread, j);
                at(thread, j) = pivotRow[thread] = lifted;
                if (thread == j) ownPivot = lifted, ownSwap = row;
            }
        }
        __syncthreads();
        const T pivot = pivotRow[j] == T(0) ? T(1) : T(pivotRow[j]);
        for (int row = thread; row < panel.size; row += blockDim.x) {
            if (row <= j) continue;
            const T factor = at(j, row) /= pivot;
            constexpr int kInFlight = 4;
            for (int first = j + 1; first < panel.width; first += kInFlight) {
                T values[kInFlight];
#pragma unroll
                for (int i = 0; i < kInFlight; ++i) {
                    const int column = min(first + i, panel.width - 1);
                    values[i] = at(column, row) - factor * pivotRow[column];
                }
#pragma unroll
                for (int i = 0; i < kInFlight; ++i) {
                    if (first + i < panel.width) at(first + i, row) = values[i];
                }
            }
        }
    }
    for (int row = thread; kInShared && !panel.isLast() && row < panel.size; row += blockDim.x) {
#pragma unroll 8
        for (int column = 0; column < panel.width; ++column) square[column * panel.pitch + row] = at(column, row);
    }

    if (thread >= 32) return;
    args.progress->pivots[thread] = ownSwap;
    const double logarithm = reduceLanes<32>(log(fabs(double(ownPivot))), Plus());
    const int flips = reduceLanes<32>(int(ownSwap != thread) + int(ownPivot < T(0)), Plus());
    if (thread > 0) return;
    Determinant total = panel.isFirst ? Determinant{} : args.progress->determinant;
    total.multiply(logarithm, flips);
    args.progress->determinant = total;
    if (panel.isLast()) *static_cast<T *>(args.result) = T(total.signedLogarithm());
}

// A warp for each column beyond the panel, and a lane for each of its top rows.
template <class T>
__global__ __launch_bounds__(kSolveThreads) void solveColumns(const Panel panel, const PanelArgs args) {
    const int lane = threadIdx.x % 32;
    const int number = panel.width + blockIdx.x * (kSolveThreads / 32) + threadIdx.x / 32;
    const T *square = static_cast<const T *>(args.square);
    T *column = static_cast<T *>(args.square) + number * panel.pitch;
    awaitPreviousKernel();

    if (number >= panel.size) return;
    const bool hasRow = lane < panel.width;
    const int swap = args.progress->pivots[lane];
    // Undoing the swaps, last first, tells where the values come from that end in rows `lane` and `swap`.
    int sources[] = {lane, swap};
    for (int j = panel.width; j-- > 0;) {
        const int other = __shfl_sync(~0U, swap, j);
#pragma unroll
        for (int &source : sources) source = source == j ? other : (source == other ? j : source);
    }
    T top = hasRow ? column[sources[0]] : T(0);
    const T displaced = hasRow ? column[sources[1]] : T(0);
    T lower[kWidestPanel];
#pragma unroll
    for (int j = 0; j < kWidestPanel; ++j) lower[j] = hasRow && j < lane ? square[j * panel.pitch + lane] : T(0);
#pragma unroll
    for (int j = 0; j < kWidestPanel; ++j) {
        const T solved = __shfl_sync(~0U, top, j);
        if (j < lane) top -= lower[j] * solved;
    }
    __syncwarp();
    if (hasRow) column[lane] = top;
    if (hasRow && swap >= panel.width) column[swap] = displaced; // Lanes with one `swap` have one value.
}

} // namespace infini::lu
