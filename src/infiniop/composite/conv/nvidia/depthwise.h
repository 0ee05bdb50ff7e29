#pragma once

#include "infiniop/composite/conv/convolution.h"
#include "infiniop/devices/nvidia/device.h"

namespace infini::conv {

// Nothing unless each output reads one channel, through a small window along one or two axes.
std::optional<Plan<Args>> planDepthwise(const nvidia::Device &device, const Convolution &problem);

} // namespace infini::conv
