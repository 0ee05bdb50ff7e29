#include "infiniop/attention/nvidia/scheduler.h"
#include "infiniop/devices/nvidia/tma_layout.h"

#include <numeric>

namespace infini::attention {

bool suitsWgmma(const nvidia::Traits &traits, const Problem &p) {
    constexpr int kLargestHead = 256;
    // A TMA box lies in one page, and is whole periods of the swizzle.
    return traits.wgmma && (kernelVariantsOf(p) & kCompensated) == 0 && isHalf(p.dtype) && hasAlignedLayout(p) &&
           p.capacity > 0 && std::max(p.headDim, p.valueDim) <= kLargestHead &&
           (!p.tables.isPresent() || p.pageSize % 8 == 0);
}

std::optional<Plan<Args>> planWgmmaPrefill(const nvidia::Device &device, const Problem &p) {
    constexpr int kMostHeadsTogether = 8; // Their keys and values share the L2 cache.
    constexpr int kTileColumns = kSwizzleBytes / 2;
    if (!suitsWgmma(device.traits, p)) return {};
    const WgmmaTiling tiling{static_cast<int>(roundUp(p.headDim, kTileColumns)),
                             static_cast<int>(roundUp(p.valueDim, kTileColumns)), p.has(kF8Cache)};
    const int keysPerBox = p.tables.isPresent() ? std::gcd(p.pageSize, tiling.keys()) : tiling.keys();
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
                                             tiling.headDim, tiling.valueDim, kernelVariantsOf(p))},
                     .generated = modifierSourceOf(p),
                     .architectureSpecific = true})[0];
    return Plan<Args>{scheduler.workspace(), [=, gpu = device.context](const Args &args, Context context) {
                          const KvTensorMaps maps{keys->mapAt(args.k, gpu), values->mapAt(args.v, gpu), keysPerBox};
                          const Params params{p, args, true};
                          const TileSchedule schedule = scheduler.prepare(params, context);
                          kernel.launch(shape, context.stream, &maps, &params, &schedule);
                          scheduler.combine(params, schedule, context);
                      }};
}

} // namespace infini::attention
