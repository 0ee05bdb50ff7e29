// For back ends whose kernels take the columns of x only in order.
#pragma once

#include "infiniop/gemm/packed/packed.h"

namespace infini::packed {

// y[m, k] = x[m, permutation[k]] for a problem's x and a dense y. It checks the indices.
struct PermuteArgs {
    void *y;
    const void *x;
    const int *permutation;
};

// A run that has a permutation first applies it to x, into the workspace.
Plan<Args> planPermuted(const Device &device, const Problem &problem, Plan<PermuteArgs> permute,
                        const std::function<Plan<Args>(const Problem &)> &planInOrder);

} // namespace infini::packed
