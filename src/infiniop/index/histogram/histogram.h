// Counts values into bins. Counts are integers until the end, so their order does not matter.
#pragma once

#include "infiniop/core/device.h"
#include "infiniop/core/dtype.h"
#include "infiniop/index/histogram/bins-device.h"

namespace infini::histogram {

// Leaves an I64 count for each bin at the start of its workspace.
struct Problem {
    struct Args {
        const void *x;
    };

    Dtype dtype;
    int64_t length, stride;
    Bins bins;
};

} // namespace infini::histogram
