#pragma once

#include "infiniop/core/device.h"
#include "infiniop/core/tensor.h"

namespace infini::gemm {

struct PowerArgs {
    void *y;
    const void *x;
};

// output = input to the power of `exponent`, for squares of any floating-point dtype and strides.
Plan<PowerArgs> planPower(const Device &device, const Tensor &output, const Tensor &input, unsigned exponent);

} // namespace infini::gemm
