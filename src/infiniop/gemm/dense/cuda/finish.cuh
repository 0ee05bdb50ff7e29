#pragma once

#include "infiniop/devices/nvidia/cuda/types.cuh"
#include "infiniop/gemm/dense/cuda/params.h"

namespace infini::gemm {

template <class Params, class T> INFINI_INLINE void finish(const Params &params, T *c, float sum) {
    *c = narrow<T>(params.beta == 0 ? params.alpha * sum : fmaf(params.beta, widen(*c), params.alpha * sum));
}

} // namespace infini::gemm
