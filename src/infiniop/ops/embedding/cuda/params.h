#pragma once

#include "infiniop/devices/nvidia/cuda/divisor.h"

namespace infini::embedding {

inline constexpr int kThreads = 256;

struct LookupParams {
    void *output;
    const void *indices;
    const void *weight;
    long long vocabulary, weightPitch;
    long long width, outputStride, weightStride;
    Divisor slotsPerRow;
    long long slots;
};

} // namespace infini::embedding
