#pragma once

#include "infiniop/attention/cache/cache.h"
#include "infiniop/devices/cpu/device.h"

namespace infini::cache {

// A thread's scratch has this many lines of F32, each as long as the widest head.
inline constexpr int kScratchLines = 3;

using CpuKernel = void (*)(const Problem &problem, const Args &args, int64_t begin, int64_t end, float *scratch,
                           int64_t lineLength);

CpuKernel kernelFor(cpu::Isa isa, Dtype dtype);

} // namespace infini::cache
