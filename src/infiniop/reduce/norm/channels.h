// The norms of [N, C, ...] whose weight and bias are per channel. Each finds a mean and a scale for every channel, and
// then takes one pass over x.
#pragma once

#include "infiniop/core/device.h"
#include "infiniop/core/tensor.h"

namespace infini::channelnorm {

struct Args {
    void *y;
    const void *x, *weight, *bias;
    const void *mean = nullptr, *variance = nullptr;
};

struct Operands {
    const Tensor &y, &x;
    const Tensor *weight, *bias;
    double epsilon;
};

// Both validate their arguments.
Plan<Args> planGroupNorm(const Device &device, const Operands &operands, int64_t groups);
Plan<Args> planBatchNorm(const Device &device, const Operands &operands, const Tensor &mean, const Tensor &variance);

} // namespace infini::channelnorm
