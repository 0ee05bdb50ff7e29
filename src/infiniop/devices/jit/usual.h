#pragma once

#include "infiniop/core/device.h"
#include "infiniop/core/tensor.h"

namespace infini::jit {

// Creates and destroys the descriptors that a language model of that width is likely to need, first for a step of so
// many tokens and then for others. Those that take longest to compile come first.
void createUsualOperators(Device &device, Dtype dtype, int64_t width, int64_t tokens);

} // namespace infini::jit
