#pragma once

#include "infiniop/reduce/scan/scan.h"

namespace infini::scan {

// Exact running sums along the last axis, which wrap as the dtype of y does. Both have dtypes of expressions, and one
// shape. y may be x.
Plan<Args> planIntegerSums(const Device &device, const Tensor &y, const Tensor &x);

} // namespace infini::scan
