#pragma once

#include "common/dtype.h"

#include <infiniccl.h>

#include <span>

namespace infini::ccl {

// Reduces the inputs in order, and rounds once. `result` may be one of them.
void combine(void *result, std::span<const void *const> inputs, int64_t count, Dtype dtype,
             infinicclReduceOp_t reduction);

} // namespace infini::ccl
