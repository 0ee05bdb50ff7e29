#include "infiniop/attention/rope/cpu/kernels.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/devices/cpu/stream.h"
#include "infiniop/elementwise/check/check.h"

namespace infini::rope {
namespace {

Plan<Args> planCpu(const cpu::Device &device, const Problem &problem) {
    const CpuKernel kernel = kernelFor(device.isa, problem.dtype);
    const Heads &heads = problem.heads;
    const int64_t tokenBytes = 2 * heads.count * heads.headDim * sizeOf(problem.dtype);
    cpu::Work work{problem.tokens.count(), cpu::grainFor(tokenBytes)};
    work.maxThreads = cpu::threadsFor(work);
    const bool wholeLines = heads.pairs * sizeOf(problem.dtype) % cpu::kCacheLine == 0;
    const bool large = wholeLines && device.shouldStream(work.count, tokenBytes);
    const size_t threadBytes = roundUp(4 * heads.pairs * sizeOf(computeTypeOf(problem.dtype)), kWorkspaceAlignment);

    const Tables &tables = problem.tables;
    const auto check = indices::planCheck(device, tables.rows, tables.positionType, problem.tokens, 2);
    const int64_t axisBytes = tables.axisStride * tables.positionType.bytes;
    return {threadBytes * work.maxThreads, [=](const Args &args, Context context) {
                for (int axis = 0; axis < (axisBytes != 0 ? kAxes : 1); ++axis)
                    check.run(advance(args.positions, axis * axisBytes), context);
                const bool stream = large && args.y != args.x;
                cpu::parallelFor(work, [&](int64_t begin, int64_t end, int thread) {
                    kernel(problem, args, begin, end, context.from(thread * threadBytes).workspace, stream);
                    cpu::finishStreaming(stream);
                });
            }};
}

} // namespace
} // namespace infini::rope

BACKEND(rope, Problem, cpu, planCpu)
