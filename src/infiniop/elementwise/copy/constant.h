#pragma once

#include "infiniop/core/operator.h"
#include "infiniop/elementwise/copy/copy.h"
#include "infiniop/elementwise/copy/value.h"

namespace infini::fill {

// A Fill with a fixed value, which takes an x that it ignores.
template <const Signature &kOperands, int32_t kValue> struct Constant {
    static constexpr const Signature &kSignature = kOperands;
    struct Args {
        void *y;
        const void *x;
    };

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor *x) {
        requireDtype(NAMED(y), kRealTypes);
        requireAlike(NAMED(y), {NAMED(x)});
        const int32_t value = kValue;
        return copy::planConstant(device, y, &Args::y, convert(&value, kI32, y.dtype)[0]);
    }
};

} // namespace infini::fill
