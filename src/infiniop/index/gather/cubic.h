#pragma once

#include "infiniop/index/gather/gather.h"

namespace infini::gathering {

// y = the sum over the taps of x at sources[tap] on axis `dim`, times weights[tap]. Both tables are dense, in the shape
// [kCubicTaps, 1..., outputs, 1...], of I64 and of the compute type. The sources lie in x.
struct Cubic {
    using Args = CubicArgs;

    Tensor y, x, sources, weights;
    int dim;
};

// Resizes the spatial axes of [N, C, extents...]. Neither tensor is empty.
Plan<Args> planCubic(const Device &device, const Tensor &y, const Tensor &x, bool alignsCorners,
                     const Factors &factors);

} // namespace infini::gathering
