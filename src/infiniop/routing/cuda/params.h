#pragma once

#include "infiniop/core/spans.h"
#include "infiniop/routing/geometry.h"

namespace infini::routing {

inline constexpr int kThreads = 256;

struct GroupingParams {
    Grouping grouping;
    GroupingArgs args;
    Spans spans;
    int *counts; // [span][bin], if there are several spans.
};

} // namespace infini::routing
