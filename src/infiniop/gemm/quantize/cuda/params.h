#pragma once

#include "infiniop/devices/nvidia/cuda/divisor.h"
#include "infiniop/gemm/quantize/scaling-device.h"

namespace infini::quantize {

inline constexpr int kThreads = 256;
inline constexpr int kInFlight = 4; // Packs of values, for each thread.

struct Params {
    Args args;
    long long rows, width;
    Divisor packsPerRow;
};

} // namespace infini::quantize
