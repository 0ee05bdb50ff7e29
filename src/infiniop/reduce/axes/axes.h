// Operators that take a list of axes both at create and at run, where it may differ.
#pragma once

#include "infiniop/reduce/axes/reduction.h"

namespace infini::reduction {

struct AxisList {
    const size_t *dim;
    size_t size;
};

struct AxisArgs {
    Args data;
    AxisList axes; // A null list stands for that of create.
    bool unbiased = false;
};

// Checks the shapes. Since a run cannot plan, this also plans the other sets of axes that give the same output shape.
Plan<AxisArgs> planOverAxes(const Device &device, const Formula &formula, std::initializer_list<Named> outputs,
                            Named input, AxisList axes, bool keepdim);

} // namespace infini::reduction
