#pragma once

#include "infiniop/devices/cpu/device.h"
#include "infiniop/reduce/scan/scan.h"

namespace infini::scan {

// Spans are scanned side by side, each in a lane of its own, in tiles of [kSteps][kLanes] elements.
inline constexpr int64_t kLanes = 64;
inline constexpr int64_t kSteps = 64;

// The running states of all lanes.
struct alignas(64) States {
    std::byte bytes[3 * sizeof(double) * kLanes];
};

// Carries and totals have a value of the arithmetic's type for each of `lanes`.
struct CpuKernels {
    void (*start)(States &states, const void *carries, int64_t lanes); // `carries` may be null.
    void (*absorb)(States &states, const void *tile, int64_t steps, int64_t lanes);
    void (*replace)(States &states, void *tile, int64_t steps, int64_t lanes, bool exclusive);
    void (*finish)(const States &states, void *totals, int64_t lanes);
};

CpuKernels kernelsFor(cpu::Isa isa, Formula formula, Dtype dtype);

} // namespace infini::scan
