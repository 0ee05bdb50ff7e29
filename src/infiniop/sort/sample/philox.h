// Philox4x32-10 (Salmon et al., 2011), on the host and as steps of a plan. Each gives a number inside (0, 1) for the
// key `seed` and the counter (offset, position, stream).
#pragma once

#include "infiniop/elementwise/expr/expr.h"

namespace infini::sample {

// Each operator has numbers of its own.
enum class Stream : uint8_t { kSampler, kVerification };

// `state` is [B, 2], with each row's seed and offset.
double uniformOf(const Tensor &state, const void *data, int64_t row, int64_t position, Stream stream);
// F64 [B, positions]
Buffer uniformsOf(const Buffer &state, int64_t positions, Stream stream);

} // namespace infini::sample
