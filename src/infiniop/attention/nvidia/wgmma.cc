#include "infiniop/attention/nvidia/scheduler.h"
#include "infiniop/devices/nvidia/tma_layout.h"

#include <numeric>

namespace infini::attention {

std::optional<Plan<Args>> planWgmmaPrefill(const nvidia::Device &device, const Problem &p) {
    constexpr int kLargestHead = 256;
    constexpr int kMostHeadsTogether = 8; // Their keys and values share the L2 cache.
    constexpr int kTileColumns = kSwizzleBytes / 2;
    const unsigned variants = kernelVariantsOf(p);
    if (!device.traits.wgmma || (variants & kCompensated) != 0 || !isHalf(p.dtype) || !hasAlignedLayout(p) ||
        p.capacity == 0 || std::max(p.headDim, p.valueDim) > kLargestHead)
        return {};

    const WgmmaTiling tiling{static_cast<int>(roundUp(p.headDim, kTileColumns)),
                             static_cast<int>(roundUp(p.valueDim, kTileColumns)), p.has(kF8Cache)};
    // A TMA box lies in one page, and is whole periods of the swizzle.
    const int keysPerBox = p.tables.isPresent() ? std::gcd(p.pageSize, tiling.keys()) : tiling.keys();
    if (keysPerBox % 8 != 0) return {};
    const auto layoutOf = [&](const Strides &strides, int headDim, int padded) {
        const Tensor cache{
            p.cacheDtype(), {p.pages, p.kvHeads, p.pageSize, headDim}, {strides.outer, strides.head, strides.token, 1}};
        return tiling.hasF8Cache ? nvidia::TmaLayout::of(cache, {1, 1, keysPerBox, padded}, false)
                                 : nvidia::TmaLayout::of(cache, keysPerBox);
    };
    const auto keys = layoutOf(p.k, p.headDim, tiling.headDim);
    const auto values = layoutOf(p.v, p.valueDim, tiling.valueDim);
    if (!keys || !values) return {};

    const TileScheduler scheduler(device, p,
                                  {.rows = WgmmaTiling::kRows,
                                   .keys = tiling.keys(),
                                   .valueDim = tiling.valueDim,
                                   .headsTogether = std::gcd(p.kvHeads, kMostHeadsTogether),
                                   .isPersistent = true});
    const nvidia::LaunchShape shape(std::min<int64_t>(scheduler.workTiles(), device.traits.multiprocessors),
                                    tiling.threads(), tiling.sharedBytes());
    const nvidia::Kernel kernel =
        device.load({.file = "infiniop/attention/cuda/wgmma_prefill.cuh",
                     .kernels = {fmt::format("attention::wgmmaPrefill<{}, {}, {}, {}>", nvidia::typeName(p.dtype),
                                             tiling.headDim, tiling.valueDim, variants)},
                     .generated = modifierSourceOf(p),
                     .architectureSpecific = true})[0];
    return Plan<Args>{scheduler.workspace(), [=, gpu = device.context](const Args &args, Context context) {
                          const KvTensorMaps maps{keys->mapAt(args.k, gpu), values->mapAt(args.v, gpu), keysPerBox};
                          const Params params{p, args, true, {}, tableLinesOf(p)};
                          const TileSchedule schedule = scheduler.prepare(params, context);
                          kernel.launch(shape, context.stream, &maps, &params, &schedule);
                          scheduler.combine(params, schedule, context);
                      }};
}

} // namespace infini::attention
