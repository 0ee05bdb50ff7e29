#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/sort/sample/cpu/kernels.h"

namespace infini::sample {
namespace {

Plan<Args> planCpu(const cpu::Device &device, const Problem &problem) {
    const CpuKernel kernel = kernelFor(device.isa, problem.dtype);
    const int64_t listBytes = listPitchOf(problem.vocabulary) * sizeOf(computeTypeOf(problem.dtype));
    const size_t threadBytes = roundUp(3 * listBytes, kWorkspaceAlignment);
    const int64_t pitchBytes = problem.pitch * sizeOf(problem.dtype);
    cpu::Work work{problem.rows, cpu::grainFor(listBytes)};
    work.maxThreads = cpu::threadsFor(work);

    return {threadBytes * work.maxThreads, [=](const Args &args, Context context) {
                cpu::parallelFor(work, [&](int64_t begin, int64_t end, int thread) {
                    for (int64_t row = begin; row < end; ++row) {
                        const int64_t index =
                            kernel(advance(args.logits, row * pitchBytes), problem.vocabulary,
                                   args.choice(row, problem.vocabulary), context.from(thread * threadBytes).workspace);
                        writeIndex(args.result, row * problem.resultStride, problem.resultType, index);
                    }
                });
            }};
}

} // namespace
} // namespace infini::sample

BACKEND(sample, Problem, cpu, planCpu)
