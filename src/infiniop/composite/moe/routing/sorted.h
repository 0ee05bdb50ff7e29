// Routes in the order of their experts, as a grouped GEMM takes them.
#pragma once

#include "infiniop/core/builder.h"

namespace infini::routing {

// Adds the steps that check ids [T, K], which are not empty, and returns each route's expert or -1 in dense I32. A map
// that is present gives each id's expert.
Buffer localIds(const char *name, const Buffer &ids, int64_t experts, const Buffer &map = {});

// Both are dense I32.
struct SortedRoutes {
    Buffer order;   // [T K]: the routes that have an expert.
    Buffer offsets; // [E + 1]: where each expert's routes start in the order.
};

// Sorts dense I32 ids. One that is too large is dropped on a GPU, where a later step must report it.
SortedRoutes sortRoutes(const Buffer &ids, int64_t experts, const char *name = "ids");

} // namespace infini::routing
