#pragma once

#include "infiniop/copy/copy.h"
#include "infiniop/core/operator.h"

namespace infini::copy {

// An operator that sets y to bitsOf(y.dtype), and takes an x that it ignores.
template <const Signature &kOperands, uint64_t (*bitsOf)(Dtype)> struct ConstantOperator {
    static constexpr const Signature &kSignature = kOperands;
    struct Args {
        void *y;
        const void *x;
    };

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor *x) {
        requireDtype(NAMED(y), kRealTypes);
        requireAlike(NAMED(y), {NAMED(x)});
        return {.run = [fill = planFill(device, y), bits = bitsOf(y.dtype)](const Args &args, Context context) {
            fill.run({args.y, bits}, context);
        }};
    }
};

} // namespace infini::copy
