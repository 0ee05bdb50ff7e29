#pragma once

#include "infiniop/devices/cpu/device.h"
#include "infiniop/index/histogram/histogram.h"

namespace infini::histogram {

// Adds to `counts`, which has one more entry than there are bins.
using CountKernel = void (*)(int64_t *counts, const void *elements, int64_t stride, int64_t count, const Bins &bins);

CountKernel kernelFor(cpu::Isa isa, Dtype dtype);

} // namespace infini::histogram
