// Finds each output's scales and bias for the epilogue, and applies the activation.
#pragma once

#include "infiniop/devices/nvidia/cuda/math.cuh"
#include "infiniop/gemm/cuda/epilogue.cuh"
#include "infiniop/gemm/packed/cuda/columns.cuh"

namespace infini::packed {

#include "infiniop/gemm/packed/formulas-device.h"

using gemm::AccumulatorOf;
using gemm::Epilogue;

INFINI_INLINE float rowScaleOf(const Params &params, I64 row) {
    return params.args.rowScales != nullptr ? params.args.rowScales[row] : 1.0F;
}

template <class T> INFINI_INLINE Epilogue epilogueOf(const Params &params, int expert, ColumnPlace place) {
    const Args &args = params.args;
    return {args.columnScales != nullptr ? args.columnScales[place.n] : params.spec.alpha,
            args.bias != nullptr
                ? widen(static_cast<const T *>(args.bias)[params.spec.biasOf(expert, place.projection, place.n)])
                : 0.0F};
}

// Writes one output. accAt(index, projection) gives the accumulator of the ColumnPlace with that index.
template <class T, class Out, class AccAt>
INFINI_INLINE void writeOutput(const Params &params, int expert, I64 row, int n, AccAt accAt) {
    const GemmSpec &g = params.spec;
    if (row < 0 || n >= g.format.columns) return;
    const auto valueOf = [&](int projection) {
        const int index = g.projections() == 1 ? n : n / 8 * 16 + 8 * projection + n % 8;
        return epilogueOf<T>(params, expert, {g, index}).applyTo(accAt(index, projection), rowScaleOf(params, row));
    };
    gemm::storeOutput(static_cast<Out *>(params.args.y) + (row * g.yPitch + n),
                      activated(g.activation, valueOf(0), g.projections() == 2 ? valueOf(1) : 0.0F));
}

} // namespace infini::packed
