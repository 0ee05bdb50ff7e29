// The ways in which the CPU multiplies.
#pragma once

#include "infiniop/gemm/dense/cpu/kernels.h"

#include <optional>

namespace infini::gemm {

// Streams b straight from memory. For so few rows that reading b is the whole cost.
Plan<Args> planGemv(const CpuKernels &kernels, const Problem &problem);

// Widens and packs blocks of both inputs into the cache, and multiplies those. The kernels' dtypes may all differ.
Plan<Args> planBlocked(const CpuKernels &kernels, const Problem &problem);

// F64 shares no kernel with the narrower types.
Plan<Args> planDoubles(cpu::Isa isa, const Problem &problem);

// For inputs that are both F32 or both BF16. Nothing if the build has no oneDNN.
std::optional<Plan<Args>> planOneDnn(const CpuKernels &kernels, const Problem &problem);

} // namespace infini::gemm
