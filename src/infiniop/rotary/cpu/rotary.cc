#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/devices/cpu/stream.h"
#include "infiniop/rotary/cpu/kernels.h"

namespace infini::rotary {
namespace {

void requireInTables(const Problem &problem, const void *positions) {
    Cursor token(problem.tokens, 0);
    for (int64_t i = 0; i < problem.tokens.count(); token.next(), ++i) {
        const int64_t position = readIndex(positions, token[2], problem.tables.positionType);
        REQUIRE(position >= 0 && position < problem.tables.rows, kBadParam,
                "{} holds {}; the tables have the rows 0 to {}", problem.positionsName, position,
                problem.tables.rows - 1);
    }
}

Plan<Args> planCpu(const cpu::Device &device, const Problem &problem) {
    const CpuKernel kernel = kernelFor(device.isa, problem.dtype);
    const Heads &heads = problem.heads;
    const int64_t tokenBytes = 2 * heads.count * heads.size * sizeOf(problem.dtype);
    cpu::Work work{problem.tokens.count(), cpu::grainFor(tokenBytes)};
    work.maxThreads = cpu::threadsFor(work);
    const bool wholeLines = heads.pairs * sizeOf(problem.dtype) % cpu::kCacheLine == 0;
    const bool large = wholeLines && device.shouldStream(work.count, tokenBytes);
    const size_t threadBytes = roundUp(4 * heads.pairs * sizeOf(computeTypeOf(problem.dtype)), kWorkspaceAlignment);

    return {threadBytes * work.maxThreads, [=](const Args &args, Context context) {
                if (problem.positionsName != nullptr) requireInTables(problem, args.positions);
                const bool stream = large && args.y != args.x;
                cpu::parallelFor(work, [&](int64_t begin, int64_t end, int thread) {
                    kernel(problem, args, begin, end, context.from(thread * threadBytes).workspace, stream);
                    cpu::finishStreaming(stream);
                });
            }};
}

} // namespace
} // namespace infini::rotary

BACKEND(rotary, Problem, cpu, planCpu)
