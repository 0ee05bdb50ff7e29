#pragma once

#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/math.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/elementwise/map/cuda/params.h"

namespace infini::elementwise {

// The formulas of the copy engine, on unsigned words.
struct Identity {
    template <class V> V operator()(V x) const { return x; }
};
struct Constant {
    U64 bits;
};

#include "infiniop/elementwise/map/numbers-device.h"

template <int kInputs, class Formula, class T>
INFINI_INLINE Pack<T> evaluate(const Formula &formula, const Pack<T> *in) {
    if constexpr (kSame<Formula, Identity>) {
        return in[0];
    } else {
        return Pack<T>::from([&](int i) {
            if constexpr (kSame<Formula, Constant>) return T(formula.bits);
            if constexpr (kInputs == 1) return formula(in[0][i]);
            if constexpr (kInputs == 2) return formula(in[0][i], in[1][i]);
            if constexpr (kInputs == 3) return formula(in[0][i], in[1][i], in[2][i]);
            if constexpr (kInputs == 4) return formula(in[0][i], in[1][i], in[2][i], in[3][i]);
        });
    }
}

template <class T> INFINI_INLINE Pack<T> repeated(T element) {
    Pack<T> pack{};
#pragma unroll
    for (int i = 0; i < kPackSize<T>; ++i) pack.put(i, element);
    return pack;
}

// One dense row whose operands are all aligned, but for the single elements that the bits of kSingles name. Each thread
// has kUnroll packs of each input in flight.
template <class Formula, class T, int kInputs, int kUnroll, unsigned kSingles>
__global__ __launch_bounds__(kThreads) void mapDense(const __grid_constant__ MapParams params, const Formula formula) {
    constexpr int kSize = kPackSize<T>;
    const I64 blockBegin = I64(blockIdx.x) * (kThreads * kUnroll * kSize);
    const int count = int(min(params.width - blockBegin, I64(kThreads * kUnroll * kSize)));
    const auto isSingle = [](int k) { return (kSingles >> k & 1) != 0; };
    const auto input = [&](int k, int at) {
        return static_cast<const T *>(params.inputs[k]) + (isSingle(k) ? 0 : blockBegin + at);
    };
    T *output = static_cast<T *>(params.output) + blockBegin;
    awaitPreviousKernel();

    Pack<T> in[kUnroll][kInputs + 1] = {};
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
        const int at = (u * kThreads + threadIdx.x) * kSize;
#pragma unroll
        for (int k = 0; k < kInputs; ++k) {
            if (isSingle(k)) in[u][k] = u == 0 ? repeated(*input(k, 0)) : in[0][k];
            if (!isSingle(k) && at + kSize <= count) in[u][k] = loadAligned(input(k, at));
        }
    }
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
        const int at = (u * kThreads + threadIdx.x) * kSize;
        if (at + kSize <= count) storeAligned(evaluate<kInputs>(formula, in[u]), output + at);
    }

    // What is left after the last whole pack goes one element to a thread.
    if (const int at = count / kSize * kSize + threadIdx.x; at < count) {
        Pack<T> single[kInputs + 1] = {};
#pragma unroll
        for (int k = 0; k < kInputs; ++k) single[k].put(0, *input(k, at));
        output[at] = evaluate<kInputs>(formula, single).get(0);
    }
}

// The same for many rows of whole, aligned packs.
template <class Formula, class T, int kInputs, int kUnroll, unsigned kSingles, int kCapacity>
__global__ __launch_bounds__(kThreads) void mapAlignedRows(const __grid_constant__ MapParams params,
                                                           const Formula formula,
                                                           const __grid_constant__ Nest<1 + kInputs, kCapacity> rows) {
    const I64 first = I64(blockIdx.x) * (kUnroll * kThreads) + threadIdx.x;
    Offsets<1 + kInputs> at[kUnroll];
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
        const auto [row, slot] = divide(min(first + u * kThreads, params.slots - 1), params.slotsPerRow);
        at[u] = rows.offsetsAt(row);
#pragma unroll
        for (int k = 0; k <= kInputs; ++k) at[u].of[k] += (kSingles << 1 >> k & 1) != 0 ? 0 : slot * kPackSize<T>;
    }
    awaitPreviousKernel();

    Pack<T> in[kUnroll][kInputs + 1];
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
#pragma unroll
        for (int k = 0; k < kInputs; ++k) {
            const T *input = static_cast<const T *>(params.inputs[k]) + at[u].of[1 + k];
            in[u][k] = (kSingles >> k & 1) != 0 ? repeated(*input) : loadAligned(input);
        }
    }
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
        if (first + u * kThreads < params.slots)
            storeAligned(evaluate<kInputs>(formula, in[u]), static_cast<T *>(params.output) + at[u].of[0]);
    }
}

// An input that is the same along its row takes one load. A slot outside the rows has no address.
template <class T> INFINI_INLINE Pack<T> loadInput(const Slot<T> &slot, const T *row, I64 stride) {
    return stride != 0 ? slot.load(row, stride) : repeated(slot.end > slot.begin ? *row : T{});
}

// Rows of any strides and alignment. Each thread takes kUnroll slots.
template <class Formula, class T, int kInputs, int kUnroll, bool kDenseRows, int kCapacity>
__global__ __launch_bounds__(kThreads) void mapRows(const __grid_constant__ MapParams params, const Formula formula,
                                                    const __grid_constant__ Nest<1 + kInputs, kCapacity> rows) {
    const auto stride = [&](int operand) { return kDenseRows ? 1 : params.strides[operand]; };
    Offsets<1 + kInputs> offsets[kUnroll];
    Slot<T> slots[kUnroll];
    T *output = static_cast<T *>(params.output);
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
        const I64 index = (I64(blockIdx.x) * kUnroll + u) * kThreads + threadIdx.x;
        const auto [row, slot] = divide(index, params.slotsPerRow);
        offsets[u] = rows.offsetsAt(row);
        slots[u] =
            Slot<T>::ofOutput(slot, output + offsets[u].of[0], stride(0), index < params.slots ? params.width : 0);
    }
    awaitPreviousKernel();

    Pack<T> in[kUnroll][kInputs + 1];
#pragma unroll
    for (int k = 0; k < kInputs; ++k) {
#pragma unroll
        for (int u = 0; u < kUnroll; ++u)
            in[u][k] =
                loadInput(slots[u], static_cast<const T *>(params.inputs[k]) + offsets[u].of[1 + k], stride(1 + k));
    }
#pragma unroll
    for (int u = 0; u < kUnroll; ++u)
        slots[u].store(evaluate<kInputs>(formula, in[u]), output + offsets[u].of[0], stride(0));
}

} // namespace infini::elementwise
