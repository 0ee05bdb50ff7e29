#pragma once

#include "infiniop/elementwise/expr/parser.h"

namespace infini::expr {

// Promotes types as docs/fused-expressions.md says, and keeps only the steps that an output needs.
// Fills the problem's steps, results and lastPass. `width` is the extent of the last axis.
Problem lower(const Tree &tree, const Operands &operands, int64_t width);

} // namespace infini::expr
