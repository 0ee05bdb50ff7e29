#pragma once

#include "infiniop/composite/conv/convolution.h"

namespace infini::conv {

// For F32 and BF16; it must run with `threads` threads. Nothing if the build has no oneDNN, or only a slow kernel.
std::optional<Plan<Args>> planOneDnn(const Device &device, const Convolution &problem, int threads);

} // namespace infini::conv
