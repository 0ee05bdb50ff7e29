// The engine for running totals along an axis.
#pragma once

#include "infiniop/core/device.h"
#include "infiniop/core/primitives.h"
#include "infiniop/reduce/scan/passes-device.h"

namespace infini::scan {

using Formula = primitives::Scan::Operation; // Each has a struct in formulas-device.h.
using Args = primitives::Scan::Args;

struct Scan {
    Formula formula;
    int axis;
    bool exclusive, reverse;
};

// y and x have one shape and one floating-point dtype, and any strides. y may be x.
Plan<Args> plan(const Device &device, const Scan &scan, const Tensor &y, const Tensor &x);

struct Problem {
    using Args = scan::Args;

    Formula formula;
    Dtype dtype;
    Axis axis;
    Loop lines; // Over y and x.
};

// The roundings of a longer chain of steps in F32 could add up to too much.
inline constexpr int64_t kLongestChain = 8192;

// For back ends. If lines have several spans, one pass finds their totals, a smaller scan turns those into carries, and
// a second pass writes y.
Plan<Args> planInSpans(const Device &device, const Problem &problem, int64_t spans, const Plan<Pass> &pass);

} // namespace infini::scan
