#pragma once

#include "common/dtype.h"

#include <array>

namespace infini::fill {

// An element of any dtype, from the low bytes up.
using Bits = std::array<uint64_t, 2>;

// Converts as ops/fill.h describes, or throws.
Bits convert(const void *value, Dtype from, Dtype to);

} // namespace infini::fill
