// Prepares rows of x that gemm.cuh does not take as they are.
#pragma once

#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/gemm/mixed/cuda/params.h"

namespace infini::mixed {

// Negative if it has none.
INFINI_INLINE int matrixOf(const gemm::RowGroups &rows, int position) {
    if (rows.mode == gemm::Rows::kAll) return 0;
    if (rows.mode == gemm::Rows::kChosen) return rows.order[position] < rows.groups ? rows.order[position] : -1;
    if (position < rows.offsets[0] || position >= rows.offsets[rows.groups]) return -1;
    int first = 0;
    for (int end = rows.groups; end - first > 1;) {
        const int middle = first + (end - first) / 2;
        if (rows.offsets[middle] <= position) {
            first = middle;
        } else {
            end = middle;
        }
    }
    return first;
}

// Copies x to rows of whole aligned packs, a thread for each. X is U16, or float, which is written as kTermsOfF32
// matrices of BF16 that add up to it exactly.
template <class X> __global__ __launch_bounds__(kRowThreads) void stageRows(const __grid_constant__ Staging staging) {
    const I64 index = I64(blockIdx.x) * kRowThreads + threadIdx.x;
    const Division at = divide(index, staging.packsPerRow);
    awaitPreviousKernel();
    if (index >= staging.packs) return;

    int line = int(at.quotient);
    const int *order = staging.order;
    if (order != nullptr) {
        const int matrix = matrixOf(staging.rows, line);
        if (matrix < 0) return;
        order += matrix * (staging.matrixBytes / sizeof(int));
        line = (gathers(staging.rows.mode) ? staging.rows.order[line] : line) / staging.rows.fanOut;
    }
    const X *const row = static_cast<const X *>(staging.x) + line * staging.xPitch;
    X values[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
        const int place = 8 * int(at.remainder) + i;
        const int interleaved = place / 32 * 32 + i / 2 * 8 + i % 2 * 4 + int(at.remainder) % 4;
        const unsigned k = order != nullptr ? order[place] : (staging.interleaves ? interleaved : place);
        values[i] = k < staging.width ? row[k] : X{};
    }
#pragma unroll
    for (int term = 0; term < (kSame<X, float> ? kTermsOfF32 : 1); ++term) {
        const auto pack = Pack<U16>::from([&](int i) {
            if constexpr (kSame<X, float>) {
                const U32 head = isnan(values[i]) ? 0x7FC00000 : __float_as_uint(values[i]) & 0xFFFF0000U;
                values[i] = isfinite(values[i]) ? values[i] - __uint_as_float(head) : 0;
                return U16(head >> 16);
            } else {
                return values[i];
            }
        });
        storeAligned(pack, static_cast<U16 *>(staging.y) + 8 * (term * staging.packs + index));
    }
}

} // namespace infini::mixed
