#include "infiniop/attention/rope/rope.h"

#include "infiniop/attention/rope/cuda/params.h"
#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/slots.h"

namespace infini::rope {
namespace {

Plan<Args> planNvidia(const nvidia::Device &device, const Problem &problem) {
    const Heads &heads = problem.heads;
    const int64_t packSize = kPackBytes / sizeOf(problem.dtype);
    const int64_t rotatedSlots = ceilDiv((heads.adjacent ? 2 : 1) * heads.pairs, packSize);
    const int64_t slots = rotatedSlots + ceilDiv(heads.headDim - 2 * heads.pairs, packSize);
    const int64_t groups = ceilDiv(heads.count, kHeadsPerThread);
    const Params sizes{.heads = heads,
                       .tables = problem.tables,
                       .slotsPerHead = nvidia::divisorOf(slots),
                       .groupsPerToken = nvidia::divisorOf(groups),
                       .rotatedSlots = rotatedSlots,
                       .threads = slots * groups * problem.tokens.count()};
    const nvidia::LaunchShape shape(ceilDiv(sizes.threads, kThreads), kThreads);
    const nvidia::Nest tokens(problem.tokens);
    const auto named = [&](const char *slot) {
        return fmt::format("rope::rotate<{}, {}, {}>", nvidia::typeName(problem.dtype), heads.adjacent, slot);
    };
    const std::vector<nvidia::Kernel> kernels = device.load(
        {.file = "infiniop/attention/rope/cuda/rotate.cuh", .kernels = {named("AlignedSlot"), named("Slot")}});
    const int64_t steps =
        heads.headDim | heads.pairs | heads.yStride | heads.xStride | problem.tables.sinPitch | problem.tables.cosPitch;
    const bool packed = steps % packSize == 0 && nvidia::keepsAlignment(problem.tokens, 0, packSize) &&
                        nvidia::keepsAlignment(problem.tokens, 1, packSize);

    return {.run = [=](const Args &args, Context context) {
        Params params = sizes;
        params.args = args;
        const bool aligned = packed && nvidia::startPacks(args.y, args.x, args.sin, args.cos);
        kernels[aligned ? 0 : 1].launch(shape, context.stream, &params, tokens.data());
    }};
}

} // namespace
} // namespace infini::rope

BACKEND(rope, Problem, nvidia, planNvidia)
