#pragma once

#include "infiniop/devices/cpu/device.h"
#include "infiniop/sort/topk/topk.h"

namespace infini::topk {

// A list of keys has room for this many beyond its end.
inline constexpr int64_t kListSlack = 16;

// Writes the entries that a round keeps of one chunk. `scratch` has room for two lists as long as the chunk.
using KeepKernel = void (*)(void *kept, const void *row, const Order &order, const Round &round, int64_t chunk,
                            void *scratch);

// With no `elementBytes`, for a row of entries.
KeepKernel keepKernelFor(cpu::Isa isa, int elementBytes, int wordBytes);

} // namespace infini::topk
