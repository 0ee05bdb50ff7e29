#pragma once

#include "common/dtype.h"
#include "infiniop/devices/cpu/device.h"

namespace infini::expr {

// Writes the sum or the maximum of `count` elements of F32, F64 or I64; the sum of none is 0. `result` may be among
// them.
using ReduceKernel = void (*)(void *result, const void *values, int64_t count);

ReduceKernel findReduction(cpu::Isa isa, Dtype dtype, bool isSum);

} // namespace infini::expr
