#pragma once

#include "infiniop/reduce/axes/reduction.h"

namespace infini::reduction {

// BlasAmax for a sign of 1, and BlasAmin for -1.
Plan<Args> planExtremePosition(const Device &device, const Tensor &x, const Tensor &result, double sign);

} // namespace infini::reduction
