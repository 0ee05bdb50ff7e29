#include "infiniop/gemm/dense/nvidia/plans.h"

namespace infini::gemm {
namespace {

Plan<Args> planNvidiaGemm(const nvidia::Device &device, const Problem &problem) {
    if (problem.mixed) return planTf32(device, problem.m, *problem.mixed);
    if (problem.dtype == kF64) return planCublasLt(device, problem);
    if (problem.k == 0) return planGemv(device, problem); // cuBLASLt refuses it.
    if (suitsGemvMma(problem)) return planGemvMma(device, problem);
    // cuBLASLt reads one large row-major b as fast as we do, and faster if its rows are misaligned.
    constexpr int64_t kLargeB = 1 << 20;
    const bool ours =
        problem.m == 1 && !(problem.b.rowMajor && problem.batches == 1 && problem.k * problem.n >= kLargeB);
    return ours ? planGemv(device, problem) : planCublasLt(device, problem);
}

} // namespace
} // namespace infini::gemm

BACKEND(gemm, Problem, nvidia, planNvidiaGemm)
