// Work on spans of elements with any stride. Totals are dense, in the type of the arithmetic.
#pragma once

#include "common/dtype.h"
#include "infiniop/devices/cpu/device.h"
#include "infiniop/index/scatter/targets-device.h"

namespace infini::scattering {

struct CpuKernels {
    void (*load)(void *totals, const void *elements, int64_t stride, int64_t count);
    void (*combine)(void *totals, const void *elements, int64_t stride, int64_t count, const Rule &rule);
    void (*store)(const void *totals, void *elements, int64_t stride, int64_t count);
};

// For floats, U32 and U64.
CpuKernels kernelsFor(cpu::Isa isa, Dtype dtype);

} // namespace infini::scattering
