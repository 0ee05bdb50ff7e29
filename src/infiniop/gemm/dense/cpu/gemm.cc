#include "infiniop/gemm/dense/cpu/plans.h"

namespace infini::gemm {
namespace {

Plan<Args> planLargeM(const cpu::Device &device, const CpuKernels &kernels, const Problem &problem) {
    // oneDNN picks its own instruction set, and each call of it costs microseconds.
    constexpr double kLeastMultiplies = 1 << 24;
    const bool large = static_cast<double>(problem.m * problem.n) * static_cast<double>(problem.k) >= kLeastMultiplies;
    // Without instructions for BF16 it emulates them, and our own kernels are faster.
    const bool native = problem.dtype == kF32 || (problem.dtype == kBF16 && device.multipliesBf16);
    if (large && native && kernels.dtypes.a == kernels.dtypes.b && !device.isaIsCapped) {
        if (auto plan = planOneDnn(kernels, problem)) return *std::move(plan);
    }
    return planBlocked(kernels, problem);
}

Plan<Args> planCpuGemm(const cpu::Device &device, const Problem &problem) {
    if (problem.mixed) return planLargeM(device, kernelsFor(device.isa, *problem.mixed), problem);
    if (problem.dtype == kF64) return planDoubles(device.isa, problem);
    const CpuKernels kernels = kernelsFor(device.isa, problem.dtype);
    const int64_t mostGemvRows = problem.b.rowMajor ? kMaxGemvRows : 3 * kMaxGemvRows;
    if (problem.m <= mostGemvRows || problem.k == 0) return planGemv(kernels, problem);
    return planLargeM(device, kernels, problem);
}

} // namespace
} // namespace infini::gemm

BACKEND(gemm, Problem, cpu, planCpuGemm)
