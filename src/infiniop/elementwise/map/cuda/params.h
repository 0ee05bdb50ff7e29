#pragma once

#include "infiniop/devices/nvidia/cuda/divisor.h"

namespace infini::elementwise {

inline constexpr int kThreads = 128;

struct MapParams {
    void *output;
    const void *inputs[4];
    long long width;      // Elements in a row.
    long long strides[5]; // Along a row: of the output, then of the inputs.
    Divisor slotsPerRow;
    long long slots;
};

} // namespace infini::elementwise
