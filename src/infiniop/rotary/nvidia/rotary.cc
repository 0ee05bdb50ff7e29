#include "infiniop/rotary/rotary.h"

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/nest.h"
#include "infiniop/rotary/cuda/params.h"

namespace infini::rotary {
namespace {

Plan<Args> planNvidia(const nvidia::Device &device, const Problem &problem) {
    const Heads &heads = problem.heads;
    const int64_t packSize = kPackBytes / sizeOf(problem.dtype);
    const int64_t rotatedSlots = ceilDiv((heads.adjacent ? 2 : 1) * heads.pairs, packSize);
    const int64_t slots = rotatedSlots + ceilDiv(heads.size - 2 * heads.pairs, packSize);
    const int64_t groups = ceilDiv(heads.count, headsPerThread(heads.adjacent));
    const Params sizes{.heads = heads,
                       .tables = problem.tables,
                       .slotsPerHead = nvidia::divisorOf(slots),
                       .groupsPerToken = nvidia::divisorOf(groups),
                       .rotatedSlots = rotatedSlots,
                       .threads = slots * groups * problem.tokens.count()};
    const nvidia::LaunchShape shape(ceilDiv(sizes.threads, kThreads), kThreads);
    const nvidia::Nest tokens(problem.tokens);
    const nvidia::Kernel kernel = device.load(
        {.file = "infiniop/rotary/cuda/rotate.cuh",
         .kernels = {fmt::format("rotary::rotate<{}, {}>", nvidia::typeName(problem.dtype), heads.adjacent)}})[0];

    return {.run = [=](const Args &args, Context context) {
        Params params = sizes;
        params.args = args;
        kernel.launch(shape, context.stream, &params, tokens.data());
    }};
}

} // namespace
} // namespace infini::rotary

BACKEND(rotary, Problem, nvidia, planNvidia)
