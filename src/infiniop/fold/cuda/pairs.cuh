#pragma once

#include "infiniop/fold/cuda/state.cuh"

namespace infini::fold {

// A block takes kPairTile rows of each input, a few elements at a time through shared memory. Its threads form a
// square, and each has the pairs of the rows that are its two coordinates modulo the square's side.
template <class Norm, class T>
__global__ __launch_bounds__(kThreads) void measurePairs(const __grid_constant__ PairParams params, const Norm norm) {
    using V = Lane<T>;
    constexpr int kSide = 16;
    constexpr int kEach = kPairTile / kSide;
    static_assert(kSide * kSide == kThreads);
    struct alignas(kPackBytes) Values {
        V of[kEach];
    };
    __shared__ Values staged[2][kSide][kSide + 1]; // By input, element and row.

    const int low = threadIdx.x % kSide;
    const int high = threadIdx.x / kSide;
    const Division right = divide(blockIdx.x, params.tiles[1]);
    const Division left = divide(right.quotient, params.tiles[0]);
    const I64 batch = left.quotient;
    const I64 firstRows[] = {left.remainder * kPairTile, right.remainder * kPairTile};
    V states[kEach][kEach][Norm::kWords];
#pragma unroll
    for (int i = 0; i < kEach * kEach; ++i) norm.start(states[i / kEach][i % kEach], Label<V>{});
    awaitPreviousKernel();

#pragma unroll 1
    for (I64 done = 0; done < params.depth; done += kSide) {
        const int count = int(min(params.depth - done, I64(kSide)));
#pragma unroll
        for (int k = 0; k < 2; ++k) {
            const I64 *strides = params.strides[k];
            const T *column =
                static_cast<const T *>(params.args.inputs[k]) + batch * strides[0] + (done + low) * strides[2];
            Values values;
#pragma unroll
            for (int i = 0; i < kEach; ++i) {
                const I64 row = firstRows[k] + high + i * kSide;
                values.of[i] = widen(low < count && row < params.rows[k] ? column[row * strides[1]] : T{});
            }
            staged[k][low][high] = values;
        }
        __syncthreads();
#pragma unroll(Norm::kWords == 1 ? 4 : 1)
        for (int element = 0; element < count; ++element) {
            const Values a = staged[0][element][high];
            const Values b = staged[1][element][low];
#pragma unroll
            for (int i = 0; i < kEach * kEach; ++i)
                addElement(Difference(), norm, states[i / kEach][i % kEach], V(0), a.of[i / kEach], b.of[i % kEach]);
        }
        __syncthreads();
    }

    const I64 *strides = params.strides[2];
#pragma unroll
    for (int i = 0; i < kEach * kEach; ++i) {
        const I64 row = firstRows[0] + high + i / kEach * kSide;
        const I64 column = firstRows[1] + low + i % kEach * kSide;
        V *state = states[i / kEach][i % kEach];
        norm.finish(state, V(params.depth));
        if (row < params.rows[0] && column < params.rows[1])
            storeResult<T>(state[0], params.args.output, batch * strides[0] + row * strides[1] + column * strides[2]);
    }
}

} // namespace infini::fold
