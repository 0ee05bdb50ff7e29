#pragma once

#include "common/dtype.h"
#include "infiniop/devices/cpu/device.h"

namespace infini::cpu {

using ConvertKernel = void (*)(void *dst, const void *src, int64_t count, bool stream);

// Converts dense elements, as cast-device.h says. One of the two dtypes is F32, F64 or I64.
ConvertKernel findConversion(Isa isa, Dtype from, Dtype to);

} // namespace infini::cpu
