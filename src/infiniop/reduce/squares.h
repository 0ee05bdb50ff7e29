#pragma once

#include "infiniop/elementwise/expr/expr.h"

namespace infini::reduction {

// A power of two, and 1 for ordinary data, that keeps the squares of values up to `largest` and their sum within F64.
// Those of narrower dtypes always are.
inline Buffer scaleForSquares(const Expr &largest) {
    return evaluate(where(largest > 0x1p450, 0x1p-600, where(largest < 0x1p-400, 0x1p600, 1.0)), kF64);
}

} // namespace infini::reduction
