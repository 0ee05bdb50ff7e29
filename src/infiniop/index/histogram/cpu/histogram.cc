#include "infiniop/index/histogram/histogram.h"

#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/index/histogram/cpu/kernels.h"

namespace infini::histogram {
namespace {

// Each thread has counts of its own, and takes at least as many elements.
PlanFor<Problem> planCpu(const cpu::Device &device, const Problem &problem) {
    const auto countBins = kernelFor(device.isa, problem.dtype);
    const int64_t size = problem.bins.count + 1;
    const int64_t pitch = roundUp(size, kWorkspaceAlignment / sizeof(int64_t));
    cpu::Work work{problem.length, std::max(cpu::grainFor(8), pitch)};
    work.maxThreads = cpu::threadsFor(work);
    const int64_t strideBytes = problem.stride * sizeOf(problem.dtype);

    return {(work.maxThreads - 1) * pitch * sizeof(int64_t), [=](const Problem::Args &args, Context context) {
                const auto countsOf = [&](int thread) {
                    return thread == 0 ? args.counts : static_cast<int64_t *>(context.workspace) + (thread - 1) * pitch;
                };
                for (int thread = 0; thread < work.maxThreads; ++thread) std::fill_n(countsOf(thread), size, 0);
                cpu::parallelFor(work, [&](int64_t begin, int64_t end, int thread) {
                    countBins(countsOf(thread), advance(args.x, begin * strideBytes), problem.stride, end - begin,
                              problem.bins);
                });
                for (int thread = 1; thread < work.maxThreads; ++thread)
                    std::transform(args.counts, args.counts + size, countsOf(thread), args.counts, std::plus());
            }};
}

} // namespace
} // namespace infini::histogram

BACKEND(histogram, Problem, cpu, planCpu)
