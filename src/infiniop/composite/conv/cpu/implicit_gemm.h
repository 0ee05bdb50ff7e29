#pragma once

#include "infiniop/composite/conv/convolution.h"
#include "infiniop/devices/cpu/device.h"

namespace infini::conv {

// For F32 and native BF16. Nothing unless there is one group, and x or y has its channels last.
std::optional<Plan<Args>> planImplicitGemm(const cpu::Device &device, const Convolution &problem);

} // namespace infini::conv
