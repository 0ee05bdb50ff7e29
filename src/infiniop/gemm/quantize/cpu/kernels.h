#pragma once

#include "infiniop/devices/cpu/device.h"
#include "infiniop/gemm/quantize/quantize.h"

namespace infini::quantize {

struct CpuKernels {
    void (*encode)(int8_t *codes, const void *values, int64_t count, const Scaling &scaling);
    void (*decode)(void *values, const int8_t *codes, int64_t count, float scale, bool stream);
    Scaling (*measure)(const void *values, int64_t count, bool hasZero);
};

CpuKernels kernelsFor(cpu::Isa isa, Dtype dtype);

} // namespace infini::quantize
