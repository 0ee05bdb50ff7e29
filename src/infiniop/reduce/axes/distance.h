// Reductions with p-norms.
#pragma once

#include "infiniop/reduce/axes/reduction.h"

namespace infini::reduction {

// Of one input, for p >= 1.
Formula normOf(int p);
// Of the difference of two inputs. For p = 0, the differences above `threshold` are counted.
Formula distanceOf(double p, double threshold);
// Of an anchor, a positive and a negative.
Formula tripletLossOf(int p, double margin, double eps, bool swap);

// The distances between all rows of two batches of matrices. Unlike a reduction, it uses each element that it loads
// many times over. Nothing is empty, and a matrix that all batches share has a batch stride of 0.
struct Pairs {
    using Args = reduction::Args;

    Formula distance;
    Tensor y, x1, x2; // [B, M, N], [B, M, D] and [B, N, D]
};

// Takes any sizes.
Plan<Args> planPairs(const Device &device, const Pairs &pairs);
// The same as one reduction of broadcast inputs.
Plan<Args> planPairsAsReduction(const Device &device, const Pairs &pairs);

} // namespace infini::reduction
