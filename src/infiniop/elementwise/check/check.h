// Checks of the indices that lie in device memory.
//
// A CPU back end checks them before it writes anything. A GPU kernel checks those that it reads anyway, through
// IndexRange, so a Check of their own is only for operators that are not on a model's hot path.
#pragma once

#include "common/indices-device.h"
#include "infiniop/core/device.h"
#include "infiniop/core/loop.h"

namespace infini::indices {

struct Check {
    using Args = const void *;

    IndexRange range;
    IndexType type;
    Loop loop; // Over the indices.
};

// The indices are one operand of `loop`. Each is read once, however often the loop repeats it. NULL passes.
PlanFor<Check> planCheck(const Device &device, const IndexRange &range, IndexType type, const Loop &loop, int operand);
// For a dense list.
PlanFor<Check> planCheck(const Device &device, const IndexRange &range, IndexType type, int64_t count);

inline constexpr IndexType kInt32{4, true}, kInt64{8, true};

} // namespace infini::indices
