#pragma once

#include "infiniop/attention/rope/rope.h"
#include "infiniop/devices/cpu/device.h"

namespace infini::rope {

// Rotates the tokens [begin, end). `scratch` has room for four values of the arithmetic's type for each pair.
using CpuKernel = void (*)(const Problem &problem, const Args &args, int64_t begin, int64_t end, void *scratch,
                           bool stream);

CpuKernel kernelFor(cpu::Isa isa, Dtype dtype);

} // namespace infini::rope
