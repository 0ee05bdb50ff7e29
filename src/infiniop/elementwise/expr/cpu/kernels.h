#pragma once

#include "infiniop/core/dtype.h"
#include "infiniop/devices/cpu/device.h"

namespace infini::expr {

using ConvertKernel = void (*)(void *dst, const void *src, int64_t count, bool stream);

// Converts dense elements. One of the two dtypes is F32, F64 or I64.
ConvertKernel findConversion(cpu::Isa isa, Dtype from, Dtype to);

// Writes the sum or the maximum of `count` elements of F32, F64 or I64; the sum of none is 0. `result` may be among
// them.
using FoldKernel = void (*)(void *result, const void *values, int64_t count);

FoldKernel findFold(cpu::Isa isa, Dtype dtype, bool isSum);

} // namespace infini::expr
