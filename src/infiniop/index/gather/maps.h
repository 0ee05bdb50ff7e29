// From index maps to the back ends' problems.
#pragma once

#include "infiniop/index/gather/gather.h"

namespace infini::gathering {

// An axis of x whose position is coordinate `dim` of y times `step`, plus coordinate `tapDim` times `dilation`.
struct Map {
    Axis axis;
    int dim;
    int64_t step = 1;
    int tapDim = 0;
    int64_t dilation = 0;
};

// For planBlend. The window has no dilation, and a mean divides by its whole size.
Axis windowAxis(const Tensor &x, int dim, const Sliding &window);

// Each takes at most kMostAxes maps, in the order of their dimensions. `xStrides` has an entry for each dimension of y,
// of which those that a map uses are ignored. Neither tensor is empty.
Plan<Args> planPick(const Device &device, const Tensor &y, Dims xStrides, std::span<const Map> maps, uint64_t bits = 0);
Plan<Args> planBlend(const Device &device, Tensor y, const Tensor &x, std::vector<Map> maps, bool maximum = false);

// Runs `first` into a temporary tensor in the workspace, and `second` from there.
Plan<Args> through(const Device &device, const Tensor &temporary, Plan<Args> first, Plan<Args> second);

} // namespace infini::gathering
