#pragma once

#include "infiniop/reduce/axes/cuda/state.cuh"

namespace infini::reduction {

// Measures a distance again if its squares may have overflowed or underflowed.
template <class T> INFINI_INLINE void remeasurePair(const PairParams &params, I64 batch, I64 row, I64 column) {
    using V = Lane<T>;
    const auto &strides = params.strides;
    T &distance =
        static_cast<T *>(params.args.output)[batch * strides[2][0] + row * strides[2][1] + column * strides[2][2]];
    if (widen(distance) > Euclidean::least<V>() && widen(distance) < largestFinite<V>()) return;
    const T *a = static_cast<const T *>(params.args.inputs[0]) + batch * strides[0][0] + row * strides[0][1];
    const T *b = static_cast<const T *>(params.args.inputs[1]) + batch * strides[1][0] + column * strides[1][1];
    const ScaledEuclidean norm;
    V state[ScaledEuclidean::kWords];
    norm.start(state, Label<V>{});
#pragma unroll 8
    for (I64 k = 0; k < params.width; ++k)
        norm.add(state, V(0), widen(a[k * strides[0][2]]) - widen(b[k * strides[1][2]]));
    norm.finish(state, V(params.width));
    distance = narrow<T>(state[0]);
}

// A block takes kPairSide * kEach rows of each input, a few elements at a time through shared memory. Its threads form
// a square, and each has the pairs of the rows that are its two coordinates modulo the square's side.
template <class Norm, class T, int kEach>
__global__ __launch_bounds__(kThreads, kEach / 4) void measurePairs(const __grid_constant__ PairParams params,
                                                                    const Norm norm) {
    using V = Lane<T>;
    static_assert(kPairSide * kPairSide == kThreads);
    struct alignas(kPackBytes) Four {
        V of[4];
    };
    __shared__ Four staged[2][kEach / 4][kPairSide][kPairSide + 1]; // By input, rows of a thread, element and thread.

    const int low = threadIdx.x % kPairSide;
    const int high = threadIdx.x / kPairSide;
    const Division right = divide(blockIdx.x, params.tiles[1]);
    const Division left = divide(right.quotient, params.tiles[0]);
    const I64 batch = left.quotient;
    const I64 firstRows[] = {left.remainder * kPairSide * kEach, right.remainder * kPairSide * kEach};
    V states[kEach][kEach][Norm::kWords];
#pragma unroll
    for (int i = 0; i < kEach * kEach; ++i) norm.start(states[i / kEach][i % kEach], Label<V>{});
    awaitPreviousKernel();

#pragma unroll 1
    for (I64 done = 0; done < params.width; done += kPairSide) {
        const int count = int(min(params.width - done, I64(kPairSide)));
#pragma unroll
        for (int k = 0; k < 2; ++k) {
            const I64 *strides = params.strides[k];
            const I64 rowsLeft = low < count ? params.rows[k] - firstRows[k] - high : 0;
            const T *source = static_cast<const T *>(params.args.inputs[k]) + batch * strides[0] +
                              (firstRows[k] + high) * strides[1] + (done + low) * strides[2];
            Four values[kEach / 4];
#pragma unroll
            for (int i = 0; i < kEach; ++i, source += kPairSide * strides[1])
                values[i / 4].of[i % 4] = widen(i * kPairSide < rowsLeft ? *source : T{});
#pragma unroll
            for (int i = 0; i < kEach / 4; ++i) staged[k][i][low][high] = values[i];
        }
        __syncthreads();
#pragma unroll(Norm::kWords == 1 ? 16 / kEach : 1)
        for (int element = 0; element < count; ++element) {
            Four a[kEach / 4], b[kEach / 4];
#pragma unroll
            for (int i = 0; i < kEach / 4; ++i) a[i] = staged[0][i][element][high], b[i] = staged[1][i][element][low];
#pragma unroll
            for (int i = 0; i < kEach * kEach; ++i) {
                const int r = i / kEach, c = i % kEach;
                addElement(Difference(), norm, states[r][c], V(0), a[r / 4].of[r % 4], b[c / 4].of[c % 4]);
            }
        }
        __syncthreads();
    }

    const I64 *strides = params.strides[2];
    const I64 row = firstRows[0] + high, column = firstRows[1] + low;
    const int rowsLeft = int(min(params.rows[0] - row, I64(kPairSide * kEach)));
    const int columnsLeft = int(min(params.rows[1] - column, I64(kPairSide * kEach)));
    T *line = static_cast<T *>(params.args.output) + batch * strides[0] + row * strides[1] + column * strides[2];
    V least = 1, total = 0;
#pragma unroll
    for (int r = 0; r < kEach; ++r, line += kPairSide * strides[1]) {
        T *target = line;
#pragma unroll
        for (int c = 0; c < kEach; ++c, target += kPairSide * strides[2]) {
            norm.finish(states[r][c], V(params.width));
            if (r * kPairSide < rowsLeft && c * kPairSide < columnsLeft) *target = narrow<T>(states[r][c][0]);
            least = fmin(least, states[r][c][0]);
            total += states[r][c][0];
        }
    }
    if constexpr (kSame<Norm, Euclidean> && !kSame<T, F16>) {
        if (least > Euclidean::least<V>() && total < largestFinite<V>()) return;
#pragma unroll 1
        for (int i = 0; i < kEach * kEach; ++i) {
            const int down = i / kEach * kPairSide, across = i % kEach * kPairSide;
            if (down < rowsLeft && across < columnsLeft) remeasurePair<T>(params, batch, row + down, column + across);
        }
    }
}

} // namespace infini::reduction
