#include "infiniop/attention/nvidia/scheduler.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace infini::attention {
namespace {

constexpr std::string_view kFile = "infiniop/attention/cuda/mma_kernels.cuh";

// A few padded head dimensions serve all.
int padded(int size, int largest) {
    constexpr std::array kSizes{32, 64, 128, 192, 256};
    const auto *found = std::ranges::lower_bound(kSizes, size);
    return found != kSizes.end() ? *found : largest;
}

int residentBlocksOf(const nvidia::Traits &traits, const MmaTiling &t) {
    constexpr int kReservedBytes = 1024; // By the driver, in each block.
    return std::min((traits.sharedBytesPerBlock + kReservedBytes) / (t.sharedBytes() + kReservedBytes), t.mostBlocks());
}

// With one warp's worth of rows, the warps divide the keys instead. The tiling shrinks until it fits shared memory.
MmaTiling chooseTiling(const nvidia::Traits &traits, const Problem &p, int rows) {
    constexpr int kMostColumnsPerWarp = 256; // Their accumulators take half the registers.
    const bool half = isHalf(p.dtype);
    const int valueDim = padded(p.valueDim, kMaxValueDim);
    const int valueWarps = static_cast<int>(ceilDiv(valueDim, kMostColumnsPerWarp));
    const int leastKeys = half ? 16 : 8;
    const bool fewRows = rows <= 16;
    MmaTiling t{.elementBytes = sizeOf(p.dtype),
                .cacheBytes = sizeOf(p.cacheDtype()),
                .headDim = padded(p.headDim, kMaxHeadDim),
                .valueDim = valueDim,
                .rowWarps = std::min(rows / 16, 8 / valueWarps),
                .keyWarps = fewRows ? 4 : 1,
                .valueWarps = valueWarps,
                .keysPerWarp = leastKeys * (fewRows ? (valueDim <= (p.has(kF8Cache) && half ? 128 : 64) ? 2 : 1)
                                                    : (valueDim <= 128 ? 4 : 2)),
                .stages = fewRows ? 3 : 2};
    // More blocks hide more latency than more stages do.
    MmaTiling shallow = t;
    shallow.stages = 2;
    if (residentBlocksOf(traits, shallow) > residentBlocksOf(traits, t)) t = shallow;
    while (t.sharedBytes() > traits.sharedBytesPerBlock) {
        if (t.stages > 2) {
            t.stages = 2;
        } else if (t.keysPerWarp > leastKeys && t.keys() * 2 > t.rows()) {
            t.keysPerWarp /= 2;
        } else if (t.keyWarps > 1) {
            t.keyWarps /= 2;
        } else if (t.rowWarps > 1) {
            t.rowWarps /= 2;
        } else {
            REQUIRE(t.stages > 1, kUnsupportedArchitecture,
                    "{} heads of size {} and {} need {} bytes of shared memory; the device has {}", p.dtype, p.headDim,
                    p.valueDim, t.sharedBytes(), traits.sharedBytesPerBlock);
            t.stages = 1;
        }
    }
    return t;
}

Divisor pageSizeOf(const Problem &p) { return nvidia::divisorOf(p.pageSize); }

std::string kernelName(const char *kernel, const Problem &p, const MmaTiling &t) {
    const std::array sizes{t.headDim, t.valueDim, t.rowWarps, t.keyWarps, t.valueWarps, t.keysPerWarp, t.stages};
    return fmt::format("attention::{}<attention::MmaMainloop<{}, {}, {}>>", kernel, nvidia::typeName(p.dtype),
                       kernelVariantsOf(p), fmt::join(sizes, ", "));
}

} // namespace

Plan<Args> planMmaPrefill(const nvidia::Device &device, const Problem &p, int rows) {
    const MmaTiling tiling = chooseTiling(device.traits, p, rows);
    const TileScheduler scheduler(device, p,
                                  {.rows = tiling.rows(),
                                   .keys = tiling.keys(),
                                   .valueDim = tiling.valueDim,
                                   .headsTogether = 1,
                                   .isPersistent = false});
    const nvidia::LaunchShape shape(scheduler.workTiles(), tiling.threads(), tiling.sharedBytes());
    const nvidia::Kernel kernel = device.load(
        {.file = kFile, .kernels = {kernelName("prefill", p, tiling)}, .generated = modifierSourceOf(p)})[0];
    return {scheduler.workspace(),
            [=, aligned = hasAlignedLayout(p), pageSize = pageSizeOf(p)](const Args &args, Context context) {
                const Params params{p, args, aligned && areAligned(args), pageSize};
                const TileSchedule schedule = scheduler.prepare(params, context);
                kernel.launch(shape, context.stream, &params, &schedule);
                scheduler.combine(params, schedule, context);
            }};
}

Plan<Args> planDecode(const nvidia::Device &device, const Problem &p) {
    const bool isTentative = decodesFirst(device, p);
    const int rows = isTentative ? kRowsOfWarp : p.queries * p.group;
    const MmaTiling tiling = chooseTiling(device.traits, p, rows <= 16 ? 16 : 64);
    constexpr int kMostUnsplitKeys = 256; // So few take no longer than merging their splits would.
    const int resident = device.traits.multiprocessors * residentBlocksOf(device.traits, tiling);
    const int64_t blocksPerSplit = p.kvHeads * ceilDiv(rows, tiling.rows());
    const int mostSplits = static_cast<int>(std::max<int64_t>(resident / blocksPerSplit, 1));
    const int splits = p.capacity <= kMostUnsplitKeys && !isTentative ? 0 : mostSplits;
    const nvidia::LaunchShape shape((splits > 0 ? splits : p.sequences) * blocksPerSplit, tiling.threads(),
                                    tiling.sharedBytes());
    const int mostSplit = std::min(mostSplits, p.sequences);
    const bool sharesRow = splits > 8 * mostSplit;
    const int64_t splitRows = int64_t{rows} * p.kvHeads * mostSplit;
    const nvidia::LaunchShape combineShape(sharesRow ? splitRows : ceilDiv(splitRows, combineTeams(tiling.valueDim)),
                                           kCombineThreads);
    const std::vector<nvidia::Kernel> kernels =
        device.load({.file = kFile,
                     .kernels = {kernelName("decode", p, tiling),
                                 fmt::format("attention::combineSplits<{}, {}, {}>", nvidia::typeName(p.dtype),
                                             tiling.valueDim, kernelVariantsOf(p) & kOfEpilogue)},
                     .generated = modifierSourceOf(p)});

    WorkspaceLayout layout;
    layout.reserve(isTentative ? 1 : 0, sizeof(int));
    const size_t records = layout.reserve(mostSplit, sizeof(SplitSequence));
    const size_t partials =
        layout.reserve(mostSplits > 1 ? int64_t{2} * rows * p.kvHeads * mostSplits * partialFloats(tiling.valueDim) : 0,
                       sizeof(float));
    return {layout.size(),
            [=, aligned = hasAlignedLayout(p), pageSize = pageSizeOf(p)](const Args &args, Context context) {
                const Params params{p,
                                    args,
                                    aligned && areAligned(args),
                                    pageSize,
                                    tableLinesOf(p),
                                    rows,
                                    isTentative ? static_cast<int *>(context.workspace) : nullptr,
                                    splits,
                                    static_cast<SplitSequence *>(context.from(records).workspace),
                                    static_cast<float *>(context.from(partials).workspace)};
                kernels[0].launch(shape, context.stream, &params);
                if (splits > 1) kernels[1].launch(combineShape, context.stream, &params, &sharesRow);
            }};
}

} // namespace infini::attention
