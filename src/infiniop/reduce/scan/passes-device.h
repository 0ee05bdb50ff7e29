// Read by the host and by NVRTC.
#pragma once

#include "infiniop/core/spans-device.h"

namespace infini::scan {

struct Axis {
    long long length, yStride, xStride;
    bool exclusive; // Whether an element is left out of its own result.
    bool reverse;
};

// One pass over every span of every line. Carries and totals are [span][line], in the type of the arithmetic.
struct Pass {
    void *y; // Null if only the totals are wanted.
    const void *x;
    const void *carries; // What precedes each span, or null if lines are whole.
    void *totals;
};

} // namespace infini::scan
