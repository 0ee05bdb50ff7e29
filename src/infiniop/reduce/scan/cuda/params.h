#pragma once

#include "infiniop/devices/nvidia/cuda/divisor.h"
#include "infiniop/reduce/scan/passes-device.h"

namespace infini::scan {

inline constexpr int kThreads = 128;

struct Params {
    Pass pass;
    Axis axis;
    Spans spans;
    Divisor lines;
    int lanes; // That share a span: a power of two up to 32.
};

} // namespace infini::scan
