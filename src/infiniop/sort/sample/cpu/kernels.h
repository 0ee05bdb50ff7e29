#pragma once

#include "infiniop/devices/cpu/device.h"
#include "infiniop/sort/sample/sample.h"

namespace infini::sample {

// Vector stores may reach this many elements beyond a list.
inline constexpr int64_t kListSlack = 32;

// Returns the index. `scratch` has room for three lists of vocabulary + kListSlack values of the arithmetic's type.
using CpuKernel = int64_t (*)(const void *logits, int64_t vocabulary, Choice choice, void *scratch);

CpuKernel kernelFor(cpu::Isa isa, Dtype dtype);

} // namespace infini::sample
