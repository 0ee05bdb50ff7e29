// Loops over the tiles of a shape of any rank, which keeps a decomposition's temporaries small.
#pragma once

#include "infiniop/elementwise/expr/operations.h"

namespace infini::reduction {

// A slice of each axis.
using Slices = std::vector<Slice>;

// Tiles have up to `elements` elements. Only the two longest axes are cut, so that two of these loops can nest.
void forEachTile(Builder &plan, const Dims &shape, int64_t elements, const std::function<void(const Slices &)> &body);

// The slices apply from `firstAxis` on.
Buffer sliced(Buffer buffer, const Slices &slices, int firstAxis = 0);

} // namespace infini::reduction
