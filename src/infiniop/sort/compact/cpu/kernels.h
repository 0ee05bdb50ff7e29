#pragma once

#include "infiniop/devices/cpu/device.h"

namespace infini::compact {

// Sets a bit for each element that shares a bit with `significant`, clears the rest of the last word, and counts them.
using MarkKernel = int64_t (*)(uint64_t *marks, const void *elements, int64_t count, uint64_t significant);

MarkKernel markKernelFor(cpu::Isa isa, int elementBytes);

} // namespace infini::compact
