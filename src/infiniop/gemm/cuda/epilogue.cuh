// From an accumulator to an output, for every GEMM kernel.
#pragma once

#include "infiniop/devices/nvidia/cuda/types.cuh"

namespace infini::gemm {

template <class X> struct AccumulatorOf { using Type = float; };
template <> struct AccumulatorOf<I8> { using Type = int; };

// What one column does to its accumulators.
struct alignas(8) Epilogue {
    float scale, bias;

    // Adding -0 changes nothing, not even the sign of a zero.
    static INFINI_INLINE Epilogue withoutBias(float scale) { return {scale, -0.0F}; }

    // Each step is rounded, as on the CPU, so that both overflow on the same elements.
    template <class Acc> INFINI_INLINE float applyTo(Acc acc, float rowScale = 1) const {
        return __fadd_rn(__fmul_rn(__fmul_rn(float(acc), rowScale), scale), bias);
    }
};

// out = value + beta * out. With beta = 0, out is not read.
template <class T> INFINI_INLINE void storeOutput(T *out, float value, float beta = 0) {
    *out = narrow<T>(beta == 0 ? value : fmaf(beta, widen(*out), value));
}

// The epilogue of a BLAS: c = alpha * acc + beta * c.
template <class T> INFINI_INLINE void storeScaled(T *c, float acc, float alpha, float beta) {
    storeOutput(c, Epilogue::withoutBias(alpha).applyTo(acc), beta);
}

} // namespace infini::gemm
