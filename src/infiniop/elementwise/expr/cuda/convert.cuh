// What generated code needs beside its formulas.
#pragma once

#include "infiniop/devices/nvidia/cuda/math.cuh"

namespace infini::expr {

#include "infiniop/devices/cast-device.h"

using BOOL = Bool;
using BYTE = U8;

template <class To, class From> INFINI_INLINE To convert(From x) { return narrow<To>(castTo<Wide<To>>(widen(x))); }

} // namespace infini::expr
