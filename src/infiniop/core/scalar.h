#pragma once

#include "infiniop/core/validate.h"

namespace infini {

// Callers pass a scalar with rank 0, or with extents of 1.
inline void requireOneElement(Named operand) {
    REQUIRE(operand.tensor->elements() == 1, kBadShape, "{} is {}; need one element", operand.name,
            operand.tensor->shape);
}

} // namespace infini
