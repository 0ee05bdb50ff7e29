#include "infiniop/attention/cache/cache.h"

#include "infiniop/attention/cache/cuda/params.h"
#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/slots.h"

#include <bit>

namespace infini::cache {
namespace {

constexpr int kWarpLanes = 32;

PartGrid gridOf(const Heads &heads, int packSize, int headsPerThread, int64_t firstBlock) {
    const auto rotating = static_cast<int>(ceilDiv(heads.pairs, packSize));
    const auto rest = static_cast<int>(ceilDiv(heads.headDim - 2 * heads.pairs, int64_t{2} * packSize));
    const unsigned lanes = std::max(rotating + rest, 1);
    return {.lanesPerHead = nvidia::divisorOf(heads.normalises ? std::bit_ceil(lanes) : lanes),
            .groupsPerToken = nvidia::divisorOf(std::max<int64_t>(ceilDiv(heads.count, headsPerThread), 1)),
            .rotatingLanes = rotating,
            .restLanes = rest,
            .firstBlock = static_cast<unsigned>(firstBlock)};
}

// Whether every run of a lane is a whole aligned pack, given aligned pointers.
bool isInPacks(const Problem &problem, int packSize) {
    const auto hasWholePacks = [&](const Heads &heads) {
        return (heads.headDim | heads.pairs | heads.xTokenStride | heads.xHeadStride | heads.yPageStride |
                heads.yRowStride | heads.yHeadStride) %
                   packSize ==
               0;
    };
    return std::ranges::all_of(problem.parts, hasWholePacks) &&
           (problem.sinPitch | problem.cosPitch) % (kPackBytes / sizeOf(kF32)) == 0;
}

bool startsPacks(const Args &args) {
    const auto starts = [](const Operands &part) { return nvidia::startPacks(part.y, part.x, part.weight); };
    return std::ranges::all_of(args.parts, starts) && nvidia::startPacks(args.sin, args.cos, args.frequencies);
}

Plan<Args> planNvidia(const nvidia::Device &device, const Problem &problem) {
    const int packSize = kPackBytes / sizeOf(problem.dtype);
    // A few tokens take as long as one thread does.
    const int headsPerThread = problem.tokens <= device.traits.multiprocessors / 2 ? 1 : kHeadsPerThread;
    Params sizes{.layout = static_cast<const Layout &>(problem),
                 .pageSize = nvidia::divisorOf(problem.pageSize),
                 .headsPerThread = headsPerThread};
    int64_t blocks = 0;
    for (int part = 0; part < kParts; ++part) {
        const Heads &heads = problem.parts[part];
        const PartGrid &grid = sizes.grids[part] = gridOf(heads, packSize, headsPerThread, blocks);
        if (heads.normalises && grid.lanesPerHead.value > kWarpLanes) { // Wider than any model's heads.
            BuilderFor<Problem> steps(device);
            decompose(steps, problem);
            return steps.finish();
        }
        if (heads.count > 0)
            blocks += ceilDiv(problem.tokens * grid.groupsPerToken.value * grid.lanesPerHead.value, kThreads);
    }
    const nvidia::LaunchShape shape(blocks, kThreads);
    const auto named = [&](bool aligned) {
        return fmt::format("cache::writeTokens<{}, {}>", nvidia::typeName(problem.dtype), aligned);
    };
    const std::vector<nvidia::Kernel> kernels =
        device.load({.file = "infiniop/attention/cache/cuda/write.cuh", .kernels = {named(true), named(false)}});
    const bool packed = isInPacks(problem, packSize);

    return {.run = [=](const Args &args, Context context) {
        Params params = sizes;
        params.args = args;
        kernels[packed && startsPacks(args) ? 0 : 1].launch(shape, context.stream, &params);
    }};
}

} // namespace
} // namespace infini::cache

BACKEND(cache, Problem, nvidia, planNvidia)
