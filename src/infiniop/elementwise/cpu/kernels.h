#pragma once

#include "infiniop/devices/cpu/device.h"
#include "infiniop/elementwise/elementwise.h"

namespace infini::elementwise {

// Evaluates a formula on `count` elements of dense operands. The output may be an input.
using DenseKernel = void (*)(const Map::Args &operands, int64_t count, const Parameters &parameters, bool stream);

DenseKernel findKernel(cpu::Isa isa, std::string_view formula, Dtype dtype);

} // namespace infini::elementwise
