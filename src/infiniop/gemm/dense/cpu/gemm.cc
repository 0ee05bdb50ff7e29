#include "infiniop/gemm/dense/cpu/plans.h"
#include "infiniop/gemm/dense/mixed.h"

namespace infini::gemm {
namespace {

Plan<Args> planLargeM(const cpu::Device &device, const CpuKernels &kernels, const Product &product) {
    // oneDNN picks its own instruction set, and each call of it costs microseconds.
    constexpr double kLeastMultiplies = 1 << 24;
    const bool large = static_cast<double>(product.m * product.n) * static_cast<double>(product.k) >= kLeastMultiplies;
    // Without instructions for BF16 it emulates them, and our own kernels are faster.
    const bool native = product.dtype == kF32 || (product.dtype == kBF16 && device.multipliesBf16);
    if (large && native && kernels.dtypes.a == kernels.dtypes.b && !device.isaIsCapped) {
        if (auto plan = planOneDnn(kernels, product)) return *std::move(plan);
    }
    return planBlocked(kernels, product);
}

Plan<Args> planCpuGemm(const cpu::Device &device, const Product &product) {
    if (product.dtype == kF64) return planDoubles(device.isa, product);
    const CpuKernels kernels = kernelsFor(device.isa, product.dtype);
    const int64_t mostGemvRows = product.b.rowMajor ? kMaxGemvRows : 3 * kMaxGemvRows;
    if (product.m <= mostGemvRows || product.k == 0) return planGemv(kernels, product);
    return planLargeM(device, kernels, product);
}

PlanFor<MixedProduct> planMixed(const cpu::Device &device, const MixedProduct &p) {
    const Matrix dense{true, p.side, 0};
    const Plan<Args> product = planLargeM(device, kernelsFor(device.isa, {p.c, p.a, p.b}),
                                          {p.a, 1, p.side, p.side, p.side, dense, dense, dense});
    return {product.workspace, [product](const MixedProduct::Args &args, Context context) {
                product.run({args.c, args.a, args.b, 1, 0}, context);
            }};
}

} // namespace
} // namespace infini::gemm

BACKEND(gemm, Product, cpu, planCpuGemm)
BACKEND(gemm, MixedProduct, cpu, planMixed)
