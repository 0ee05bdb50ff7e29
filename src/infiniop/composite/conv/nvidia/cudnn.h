#pragma once

#include "infiniop/composite/conv/convolution.h"
#include "infiniop/devices/nvidia/device.h"

namespace infini::conv {

// y, x and w must be aligned to 16 bytes. Nothing if cuDNN is absent or refuses the problem, or the device is offline.
std::optional<Plan<Args>> planCudnn(const nvidia::Device &device, const Convolution &problem);

} // namespace infini::conv
