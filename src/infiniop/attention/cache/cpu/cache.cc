#include "infiniop/attention/cache/cpu/kernels.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/elementwise/check/check.h"

namespace infini::cache {
namespace {

Plan<Args> planCpu(const cpu::Device &device, const Problem &problem) {
    const CpuKernel kernel = kernelFor(device.isa, problem.dtype);
    int64_t tokenBytes = 0;
    int64_t lineLength = 0;
    for (const Heads &heads : problem.parts) {
        tokenBytes += int64_t{2} * heads.count * heads.headDim * sizeOf(problem.dtype);
        lineLength = std::max(lineLength, roundUp(heads.headDim, kWorkspaceAlignment / sizeof(float)));
    }
    cpu::Work work{problem.tokens, cpu::grainFor(tokenBytes)};
    work.maxThreads = cpu::threadsFor(work);
    const size_t threadBytes = kScratchLines * lineLength * sizeof(float);

    const auto checkOf = [&](const TokenIndices &list) {
        return indices::planCheck(device, list.range, list.type, Loop(Dims{problem.tokens}, {Dims{list.stride}}), 0);
    };
    const auto checkSlots = checkOf(problem.slots);
    const auto checkPositions = problem.pairs > 0 ? checkOf(problem.positions) : PlanFor<indices::Check>{};
    return {threadBytes * work.maxThreads, [=](const Args &args, Context context) {
                checkSlots.run(args.slots, context);
                checkPositions.run(args.positions, context);
                cpu::parallelFor(work, [&](int64_t begin, int64_t end, int thread) {
                    auto *scratch = static_cast<float *>(context.from(thread * threadBytes).workspace);
                    kernel(problem, args, begin, end, scratch, lineLength);
                });
            }};
}

} // namespace
} // namespace infini::cache

BACKEND(cache, Problem, cpu, planCpu)
