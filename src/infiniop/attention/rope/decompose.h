#pragma once

#include "infiniop/elementwise/expr/expr.h"

namespace infini::rope {

// Rotates the first pairs of each row of x into y, which may be x. The last extent of sin and cos says how many.
void rotatePairs(const Buffer &y, const Buffer &x, const Expr &sin, const Expr &cos, bool adjacent);

} // namespace infini::rope
