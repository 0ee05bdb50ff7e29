// Counts values into bins. Counts are integers until the end, so their order does not matter.
#pragma once

#include "common/dtype.h"
#include "infiniop/core/device.h"
#include "infiniop/index/histogram/bins-device.h"

namespace infini::histogram {

struct Problem {
    struct Args {
        int64_t *counts; // For each bin, and one more that may be overwritten.
        const void *x;
    };

    Dtype dtype;
    int64_t length, stride;
    Bins bins;
};

} // namespace infini::histogram
