// The ways in which the GPU multiplies.
#pragma once

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/gemm/dense/gemm.h"

namespace infini::gemm {

// Our own kernels, which treat each row of a as a GEMV of its own.
Plan<Args> planGemv(const nvidia::Device &device, const Problem &problem);

// Our own kernel on tensor cores, for a linear layer on a few tokens.
bool suitsGemvMma(const Problem &problem);
Plan<Args> planGemvMma(const nvidia::Device &device, const Problem &problem);

// Our own kernel for squares of mixed dtypes.
Plan<Args> planTf32(const nvidia::Device &device, int64_t side, Dtypes dtypes);

Plan<Args> planCublasLt(const nvidia::Device &device, const Problem &problem);

// The bias is a dense row of the problem's dtype, and is added before the sums are rounded.
struct BiasedArgs {
    Args product;
    const void *bias;
};
Plan<BiasedArgs> planCublasLtWithBias(const nvidia::Device &device, const Problem &problem);

} // namespace infini::gemm
