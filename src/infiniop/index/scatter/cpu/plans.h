// The two methods of scatter.h.
#pragma once

#include "infiniop/index/scatter/cpu/kernels.h"
#include "infiniop/index/scatter/scatter.h"

namespace infini::scattering {

Plan<Buffers> planInOrder(const cpu::Device &device, const Problem &problem);
Plan<Buffers> planSorted(const cpu::Device &device, const Problem &problem);

} // namespace infini::scattering
