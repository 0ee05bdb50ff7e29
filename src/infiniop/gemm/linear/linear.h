// A linear layer on packed weights.
#pragma once

#include "infiniop/core/device.h"
#include "infiniop/gemm/linear/layout.h"

namespace infini::linear {

// y = x @ weights + bias. Nothing is empty, rows and the bias are dense, and the bias may be null.
struct Problem {
    struct Args {
        void *y;
        const void *x, *packed, *bias;
    };
    Layout layout;
    Dtype dtype;
    int64_t rows, yPitch, xPitch;
    bool hasBias;
};

} // namespace infini::linear
