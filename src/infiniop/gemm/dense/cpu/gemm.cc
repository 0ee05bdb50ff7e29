#include "infiniop/gemm/dense/cpu/plans.h"
#include "infiniop/gemm/dense/mixed.h"

namespace infini::gemm {
namespace {

Plan<Args> planManyRows(const cpu::Device &device, const CpuKernels &kernels, const Product &product) {
    // oneDNN picks its own instruction set, and each call of it costs microseconds.
    constexpr double kLeastMultiplies = 1 << 24;
    const bool large = static_cast<double>(product.m * product.n) * static_cast<double>(product.k) >= kLeastMultiplies;
    // Without instructions for BF16 it emulates them, and our own kernels are faster.
    const bool native = product.dtype == kF32 || (product.dtype == kBF16 && device.multipliesBf16);
    if (large && native && kernels.dtypes.a == kernels.dtypes.b && !device.isaIsCapped) {
        if (auto plan = planOneDnn(kernels, product)) return *std::move(plan);
    }
    return planPacked(kernels, product);
}

Plan<Args> planCpu(const cpu::Device &device, const Product &product) {
    const CpuKernels kernels = kernelsFor(device.isa, product.dtype);
    const int64_t fewRows = product.b.rowMajor ? kMaxFewRows : 3 * kMaxFewRows;
    if (product.m <= fewRows || product.k == 0) return planFewRows(kernels, product);
    return planManyRows(device, kernels, product);
}

PlanFor<MixedProduct> planMixed(const cpu::Device &device, const MixedProduct &p) {
    const Matrix dense{true, p.side, 0};
    const Plan<Args> product = planManyRows(device, kernelsFor(device.isa, {p.c, p.a, p.b}),
                                            {p.a, 1, p.side, p.side, p.side, dense, dense, dense});
    return {product.workspace, [product](const MixedProduct::Args &args, Context context) {
                product.run({args.c, args.a, args.b, 1, 0}, context);
            }};
}

} // namespace
} // namespace infini::gemm

BACKEND(gemm, Product, cpu, planCpu)
BACKEND(gemm, MixedProduct, cpu, planMixed)
