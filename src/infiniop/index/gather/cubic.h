#pragma once

#include "infiniop/index/gather/gather.h"

namespace infini::gathering {

// Resizes the spatial axes of [N, C, extents...]. Neither tensor is empty.
Plan<Args> planCubic(const Device &device, const Tensor &y, const Tensor &x, bool alignsCorners,
                     const Factors &factors);

} // namespace infini::gathering
