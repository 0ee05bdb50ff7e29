#include "infiniop/composite/conv/cpu/implicit_gemm.h"
#include "infiniop/composite/conv/cpu/onednn.h"
#include "infiniop/devices/cpu/amx.h"
#include "infiniop/devices/cpu/device.h"
#include "infiniop/devices/cpu/parallel.h"

namespace infini::conv {
namespace {

Plan<Args> planConvolution(const cpu::Device &device, const Convolution &problem) {
    const bool native = problem.y.dtype == kF32 || (problem.y.dtype == kBF16 && device.multipliesBf16);
    std::optional<Plan<Args>> implicit = native ? planImplicitGemm(device, problem) : std::nullopt;
    // With AMX, oneDNN is the faster on most layers.
    if (implicit && !(problem.y.dtype == kBF16 && cpu::mayUseAmx())) return *std::move(implicit);

    constexpr int64_t kIm2colBytesPerThread = 2 << 20; // So that the GEMM finds them in the cache.
    const int threads = cpu::threadCount();
    Plan<Args> ours =
        implicit ? *std::move(implicit) : planDecomposed(device, problem, threads * kIm2colBytesPerThread);

    // oneDNN picks its own instruction set, and emulates the types that it has no instructions for.
    const auto theirs =
        native && !device.isaIsCapped && suitsVendor(problem) ? planOneDnn(device, problem, threads) : std::nullopt;
    if (!theirs) return ours;
    return {std::max(ours.workspace, theirs->workspace), [=](const Args &args, Context context) {
                // A primitive insists on its team, which a forked child or a parallel region cannot start.
                (cpu::threadCount() < threads ? ours : *theirs).run(args, context);
            }};
}

} // namespace
} // namespace infini::conv

BACKEND(conv, Convolution, cpu, planConvolution)
