#pragma once

#include "infiniop/elementwise/blas1/args-device.h"

namespace infini::blas1 {

inline constexpr int kThreads = 256;
inline constexpr int kSlotsPerThread = 2;

struct Params {
    Args args;
    long long count, xStride, yStride;
};

} // namespace infini::blas1
