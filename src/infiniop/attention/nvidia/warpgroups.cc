#include "infiniop/attention/nvidia/plans.h"
#include "infiniop/devices/nvidia/box_layout.h"

#include <numeric>

namespace infini::attention {

std::optional<Plan<Args>> planPrefillInWarpgroups(const nvidia::Device &device, const Problem &p) {
    constexpr int kLargestHead = 256;
    constexpr int kTileColumns = kSwizzleBytes / 2;
    if (!device.traits.warpgroupProducts || !isHalf(p.dtype) || !hasAlignedLayout(p) || p.capacity == 0 ||
        std::max(p.depth, p.valueDepth) > kLargestHead)
        return {};

    const WarpgroupTiling tiling{static_cast<int>(roundUp(p.depth, kTileColumns)),
                                 static_cast<int>(roundUp(p.valueDepth, kTileColumns))};
    // A box lies in one page, and is whole periods of the swizzle.
    const int keysPerBox = p.tables.isPresent() ? std::gcd(p.pageSize, tiling.keys()) : tiling.keys();
    const auto layoutOf = [&](const Strides &strides, int depth) {
        return nvidia::BoxLayout::of(
            {p.dtype, {p.pages, p.kvHeads, p.pageSize, depth}, {strides.outer, strides.head, strides.token, 1}},
            keysPerBox);
    };
    const auto keys = layoutOf(p.k, p.depth);
    const auto values = layoutOf(p.v, p.valueDepth);
    if (!keys || !values) return {};

    const nvidia::LaunchShape shape(Tiles{WarpgroupTiling::kRows}.count(p) * p.kvHeads, WarpgroupTiling::kThreads,
                                    tiling.sharedBytes());
    const nvidia::Kernel kernel =
        device.load({.file = "infiniop/attention/cuda/warpgroups.cuh",
                     .kernels = {fmt::format("attention::prefillInWarpgroups<{}, {}, {}>", nvidia::typeName(p.dtype),
                                             tiling.depth, tiling.valueDepth)},
                     .architectureSpecific = true})[0];
    return Plan<Args>{.run = [=, gpu = device.context](const Args &args, Context context) {
        const CacheMaps maps{keys->mapAt(args.k, gpu), values->mapAt(args.v, gpu), keysPerBox};
        const Params params{p, args, true};
        kernel.launch(shape, context.stream, &maps, &params);
    }};
}

} // namespace infini::attention
