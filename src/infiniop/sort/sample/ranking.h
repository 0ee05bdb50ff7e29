// What the decompositions that draw a token share. Each buffer is [rows, V], or [rows, 1].
#pragma once

#include "infiniop/elementwise/expr/operations.h"

namespace infini::sample {

struct Ranking {
    // NaN counts as -infinity, and equal logits rank by index.
    Ranking(const Expr &logits, Dtype dtype, const Expr &temperature);

    Buffer order;   // The tokens, best first.
    Buffer sorted;  // Their logits, in F64.
    Buffer weights; // As in the tuned kernels, a logit that is too far below the first has none.
};

// The first place at which the running total of the F64 weights reaches the limit. It has weight, unless none has.
Buffer placeOf(const Buffer &weights, const Expr &limit);

} // namespace infini::sample
