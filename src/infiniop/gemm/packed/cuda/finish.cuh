// From sums to outputs.
#pragma once

#include "infiniop/devices/nvidia/cuda/math.cuh"
#include "infiniop/gemm/packed/cuda/columns.cuh"

namespace infini::packed {

#include "infiniop/gemm/packed/formulas-device.h"

template <class X> struct SumOf { using Type = float; };
template <> struct SumOf<I8> { using Type = int; };

INFINI_INLINE float rowScaleOf(const Params &params, I64 row) {
    return params.args.rowScales != nullptr ? params.args.rowScales[row] : 1.0F;
}

struct alignas(8) ColumnTerms {
    float scale, bias;

    template <class T> static INFINI_INLINE ColumnTerms of(const Params &params, int expert, ColumnPlace place) {
        const Args &args = params.args;
        return {args.columnScales != nullptr ? args.columnScales[place.n] : params.geometry.alpha,
                args.bias != nullptr
                    ? widen(static_cast<const T *>(args.bias)[params.geometry.biasOf(expert, place.half, place.n)])
                    : 0.0F};
    }

    // Each step is rounded, as on the CPU, so that both overflow on the same elements.
    template <class Sum> INFINI_INLINE float applyTo(Sum sum, float rowScale) const {
        return __fadd_rn(__fmul_rn(__fmul_rn(float(sum), rowScale), scale), bias);
    }
};

// Writes one output. sumAt(index, half) gives the sum of the ColumnPlace with that index.
template <class T, class Out, class SumAt>
INFINI_INLINE void finishOutput(const Params &params, int expert, I64 row, int n, SumAt sumAt) {
    const Geometry &g = params.geometry;
    if (row < 0 || n >= g.format.columns) return;
    const auto valueOf = [&](int half) {
        const int index = g.halves() == 1 ? n : n / 8 * 16 + 8 * half + n % 8;
        return ColumnTerms::of<T>(params, expert, {g, index}).applyTo(sumAt(index, half), rowScaleOf(params, row));
    };
    static_cast<Out *>(params.args.y)[row * g.yPitch + n] =
        narrow<Out>(activated(g.activation, valueOf(0), g.halves() == 2 ? valueOf(1) : 0.0F));
}

} // namespace infini::packed
