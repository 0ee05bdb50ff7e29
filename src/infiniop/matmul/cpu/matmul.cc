#include "infiniop/matmul/cpu/plans.h"

namespace infini::matmul {
namespace {

Plan<Args> planCpu(const cpu::Device &device, const Product &product) {
    const CpuKernels kernels = kernelsFor(device.isa, product.dtype);
    const int64_t fewRows = product.b.rowMajor ? kMaxFewRows : 3 * kMaxFewRows;
    if (product.m <= fewRows || product.k == 0) return planFewRows(kernels, product);

    // oneDNN picks its own instruction set, and each call of it costs microseconds.
    constexpr double kLeastMultiplies = 1 << 24;
    const bool large = static_cast<double>(product.m * product.n) * static_cast<double>(product.k) >= kLeastMultiplies;
    // Without instructions for BF16 it emulates them, and our own kernels are faster.
    const bool native = product.dtype == kF32 || (product.dtype == kBF16 && device.multipliesBf16);
    if (large && native && !device.isaIsCapped) {
        if (auto plan = planOneDnn(kernels, product)) return *std::move(plan);
    }
    return planPacked(kernels, product);
}

} // namespace
} // namespace infini::matmul

BACKEND(matmul, Product, cpu, planCpu)
