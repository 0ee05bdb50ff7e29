#include "infiniop/attention/nvidia/plans.h"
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
                             static_cast<int>(roundUp(p.valueDim, kTileColumns))};
    // A TMA box lies in one page, and is whole periods of the swizzle.
    const int keysPerBox = p.tables.isPresent() ? std::gcd(p.pageSize, tiling.keys()) : tiling.keys();
    const auto layoutOf = [&](const Strides &strides, int headDim) {
        return nvidia::TmaLayout::of(
            {p.dtype, {p.pages, p.kvHeads, p.pageSize, headDim}, {strides.outer, strides.head, strides.token, 1}},
            keysPerBox);
    };
    const auto keys = layoutOf(p.k, p.headDim);
    const auto values = layoutOf(p.v, p.valueDim);
    if (!keys || !values) return {};

    const int64_t tiles = RowTiles{WgmmaTiling::kRows}.count(p);
    const int64_t workTiles = tiles * p.kvHeads;
    if (workTiles > std::numeric_limits<int32_t>::max()) return {};
    const int multiprocessors = device.traits.multiprocessors;
    const bool fillsDevice = workTiles >= multiprocessors;
    const int64_t entries = p.tables.isPresent() ? ceilDiv(p.capacity, p.pageSize) : 1;
    const int64_t checkingBlocks =
        std::min<int64_t>(ceilDiv(p.sequences * roundUp(entries, 32), WgmmaTiling::kThreads), multiprocessors);
    const nvidia::LaunchShape shape(std::min<int64_t>(workTiles + checkingBlocks, multiprocessors),
                                    WgmmaTiling::kThreads, tiling.sharedBytes());
    const TileSchedule sizes{static_cast<unsigned>(tiles),
                             static_cast<unsigned>(std::gcd(p.kvHeads, kMostHeadsTogether)),
                             static_cast<unsigned>(workTiles)};
    const std::vector<nvidia::Kernel> kernels =
        device.load({.file = "infiniop/attention/cuda/wgmma_prefill.cuh",
                     .kernels = {fmt::format("attention::wgmmaPrefill<{}, {}, {}, {}>", nvidia::typeName(p.dtype),
                                             tiling.headDim, tiling.valueDim, variants),
                                 fmt::format("attention::prepare<{}>", variants & (kWindow | kChunks | kPackedKeys))},
                     .architectureSpecific = true});
    return Plan<Args>{
        sizeof(unsigned), [=, gpu = device.context](const Args &args, Context context) {
            const KvTensorMaps maps{keys->mapAt(args.k, gpu), values->mapAt(args.v, gpu), keysPerBox};
            const Params params{p, args, true};
            TileSchedule schedule = sizes;
            if (fillsDevice) {
                schedule.taken = static_cast<unsigned *>(context.workspace);
                kernels[1].launch({checkingBlocks, WgmmaTiling::kThreads}, context.stream, &params, &schedule);
            }
            kernels[0].launch(shape, context.stream, &maps, &params, &schedule);
        }};
}

} // namespace infini::attention
