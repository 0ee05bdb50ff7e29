// The numbers of philox-device.h from a tensor of seeds, on the host and as steps of a plan.
#pragma once

#include "infiniop/elementwise/expr/expr.h"
#include "infiniop/sort/sample/philox-device.h"

namespace infini::sample {

// `state` is [B, 2], with each row's seed and offset.
double uniformOf(const Tensor &state, const void *data, int64_t row, int64_t position, Stream stream);
// F64 [B, positions]
Buffer uniformsOf(const Buffer &state, int64_t positions, Stream stream);

} // namespace infini::sample
