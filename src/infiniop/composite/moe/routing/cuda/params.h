#pragma once

#include "infiniop/composite/moe/routing/routes-device.h"
#include "infiniop/core/spans-device.h"

namespace infini::routing {

inline constexpr int kThreads = 256, kUnorderedThreads = 1024;

struct GroupingParams {
    Grouping grouping;
    GroupingArgs args;
    Spans spans;
    int *counts; // [span][bin], if there are several spans.
};

} // namespace infini::routing
