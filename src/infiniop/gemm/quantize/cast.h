// Conversions among all real dtypes, including the two that expressions lack: F8 and U64.
#pragma once

#include "infiniop/core/builder.h"

namespace infini::quantize {

// Dense elements, of which there are some. One dtype is F8, and the other F16, BF16 or F32.
struct F8Cast {
    struct Args {
        void *y;
        const void *x;
    };
    Dtype to, from;
    int64_t count;
};

// Adds the steps of y = x, as <infiniop/ops/cast.h> has it. They have one shape, and are not empty.
void castInto(const Buffer &y, const Buffer &x);
// In a new, dense temporary.
Buffer castTo(Dtype dtype, const Buffer &x);

} // namespace infini::quantize
