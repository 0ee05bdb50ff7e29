// Routes in the order of their experts, as a grouped GEMM takes them.
#pragma once

#include "infiniop/core/builder.h"

namespace infini::routing {

// All are dense I32.
struct SortedRoutes {
    Buffer ids;     // [T, K]: each route's expert, or -1.
    Buffer order;   // [T K]: the routes that have one.
    Buffer offsets; // [E + 1]: where each expert's routes start in the order.
};

// Adds the steps that check and sort ids [T, K], which are not empty. A map that is present gives each id's expert.
SortedRoutes sortRoutes(const char *name, const Buffer &ids, int64_t experts, const Buffer &map = {});

} // namespace infini::routing
