// Maxima and minima with their positions, over any axes: a top-1.
#pragma once

#include "infiniop/sort/topk/topk.h"

namespace infini::topk {

// The outputs, of which one may be null, have the shape of x with an extent of 1 on the reduced axes. x is not empty,
// and has a dtype of expressions. The first NaN wins, or else the first extreme in row-major order.
Plan<Args> planExtremes(const Device &device, const Tensor *values, const Tensor *indices, const Tensor &x,
                        bool largest);

} // namespace infini::topk
