#pragma once

#include "infiniop/core/device.h"
#include "infiniop/core/tensor.h"

namespace infini {

struct GateArgs {
    void *output;
    const void *input;
};

// output = silu(the first half of each row of input) * the second half, for tensors that are already checked.
Plan<GateArgs> planSiluGate(const Device &device, const Tensor &output, const Tensor &input);

} // namespace infini
