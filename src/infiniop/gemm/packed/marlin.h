// What the operators on Marlin's layout share.
#pragma once

#include "infiniop/gemm/packed/packed.h"

namespace infini::packed {

// An optional one is null or empty if it is absent.
struct MarlinOperands {
    const Tensor &out, &a, &b, &b_scales;
    const Tensor *b_bias, *b_zeros, *g_idx, *perm;
};

struct MarlinArgs {
    void *out;
    const void *a, *b, *b_bias, *b_scales, *a_scales, *global_scales, *b_zeros, *g_idx, *perm;
    int64_t type;
    bool isKFull, hasFloatZeros;
};

// Both validate.
Plan<MarlinArgs> planMarlinGemm(const Device &device, const MarlinOperands &operands);
PlanFor<Repacking> planRepacking(const Device &device, const Tensor &output, const Tensor &input, const Tensor *perm,
                                 Packing from, int64_t num_bits, bool forBytes);

} // namespace infini::packed
