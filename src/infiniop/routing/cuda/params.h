#pragma once

#include "infiniop/routing/geometry.h"
#include "infiniop/scan/geometry.h"

namespace infini::routing {

inline constexpr int kThreads = 256;

struct GroupingParams {
    Grouping grouping;
    GroupingArgs args;
    scan::Spans spans;
    int *counts; // [span][bin], if there are several spans.
};

} // namespace infini::routing
