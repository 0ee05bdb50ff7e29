// The interpreter pays for each row. Rows are short where an input that is the same for all of them, such as a bias
// for channels that lie last, keeps them from merging. Several then merge beside a copy that repeats that input.
#pragma once

#include "infiniop/elementwise/expr/problem.h"

#include <optional>

namespace infini::expr {

// Nothing if that does not apply, or would not pay.
std::optional<PlanFor<Problem>> planWithMergedRows(const Device &device, const Problem &pointwise);

} // namespace infini::expr
