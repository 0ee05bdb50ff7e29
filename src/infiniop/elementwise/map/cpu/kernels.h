#pragma once

#include "infiniop/devices/cpu/device.h"
#include "infiniop/elementwise/map/map.h"

namespace infini::elementwise {

// Evaluates a formula on `count` elements of dense operands. The output may be an input.
using DenseKernel = void (*)(const Map::Args &operands, int64_t count, const Parameters &parameters, bool stream);

// `withNumbers` asks for the kernel that takes the formula's kNumbers last operands as numbers.
DenseKernel findKernel(cpu::Isa isa, std::string_view formula, Dtype dtype, bool withNumbers = false);

} // namespace infini::elementwise
