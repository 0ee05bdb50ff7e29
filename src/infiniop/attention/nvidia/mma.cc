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

// The blocks that share each sequence, if that is short enough to have blocks of its own. They need no second kernel.
std::optional<int> clusterFor(const nvidia::Traits &traits, const Problem &p, const MmaTiling &t, int mostSplits) {
    constexpr int kMostKeysEach = 256; // So few take no longer than stream-K and its merge would.
    constexpr int kPortableCluster = 8;
    const int64_t keys = p.has(kWindow) && p.causal
                             ? std::min<int64_t>(p.capacity, int64_t{p.variants.keysBefore} + p.queries)
                             : p.capacity;
    const bool takesClusters = t.rows() == kRowsOfWarp && t.sharedBytes(true) <= traits.sharedBytesPerBlock;
    const int largest =
        takesClusters ? std::min({traits.largestCluster, kPortableCluster, mostSplits / p.sequences}) : 1;
    int cluster = 1;
    while (2 * cluster <= largest && int64_t{cluster} * t.keys() < keys) cluster *= 2;
    if (keys <= int64_t{cluster} * kMostKeysEach || !takesStreamK(p)) return cluster;
    return {};
}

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
    return {scheduler.workspace(), [=, aligned = hasAlignedLayout(p)](const Args &args, Context context) {
                const Params params{p, args, aligned && areAligned(args)};
                const TileSchedule schedule = scheduler.prepare(params, context);
                kernel.launch(shape, context.stream, &params, &schedule);
                scheduler.combine(params, schedule, context);
            }};
}

Plan<Args> planDecode(const nvidia::Device &device, const Problem &p, bool isTentative) {
    const int rows = isTentative ? kRowsOfWarp : p.queries * p.group;
    // A prefill shares the kernel of plain decoding, and would leave most blocks idle without stream-K.
    const bool isPrefill = p.queries > 1 && rows > kMostDecodedRows;
    const MmaTiling tiling =
        chooseTiling(device.traits, p, rows <= kRowsOfWarp || isPrefill ? kRowsOfWarp : kMostDecodedRows);
    const int resident = device.traits.multiprocessors * residentBlocksOf(device.traits, tiling);
    const int64_t blocksPerSplit = p.kvHeads * ceilDiv(rows, tiling.rows());
    const int mostSplits = static_cast<int>(std::max<int64_t>(resident / blocksPerSplit, 1));
    const std::optional<int> cluster =
        isTentative || isPrefill ? std::nullopt : clusterFor(device.traits, p, tiling, mostSplits);
    const int splits = cluster.value_or(mostSplits);
    const nvidia::LaunchShape shape(int64_t{cluster ? p.sequences : 1} * splits * blocksPerSplit, tiling.threads(),
                                    tiling.sharedBytes(cluster > 1), cluster.value_or(1));
    const DecodeSchedule sizes{.rows = rows,
                               .blocksPerPart = IntDivisor::of(static_cast<int>(blocksPerSplit)),
                               .kvHeads = IntDivisor::of(p.kvHeads),
                               .splits = IntDivisor::of(splits),
                               .isStreamK = !cluster};
    const int mostSplit = std::min(mostSplits, p.sequences);
    const bool sharesRow = splits > 8 * mostSplit;
    const int teams = sharesRow ? 1 : combineTeams(tiling.valueDim);
    const int64_t splitHeads = int64_t{p.kvHeads} * mostSplit;
    const int64_t rowsEach =
        sharesRow ? 1 : ceilDiv(rows * splitHeads, int64_t{teams} * kResidentCombines * device.traits.multiprocessors);
    const int rowStep = static_cast<int>(ceilDiv(rows, rowsEach));
    const nvidia::LaunchShape combineShape(ceilDiv(rowStep * splitHeads, teams), kCombineThreads);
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
    return {layout.size(), [=, aligned = hasAlignedLayout(p)](const Args &args, Context context) {
                const Params params{p, args, aligned && areAligned(args)};
                DecodeSchedule schedule = sizes;
                if (isTentative) schedule.isDecoded = static_cast<int *>(context.workspace);
                schedule.splitSequences = static_cast<SplitSequence *>(context.from(records).workspace);
                schedule.partials = static_cast<float *>(context.from(partials).workspace);
                kernels[0].launch(shape, context.stream, &params, &schedule);
                if (sizes.isStreamK && splits > 1)
                    kernels[1].launch(combineShape, context.stream, &params, &schedule, &rowStep, &sharesRow);
            }};
}

} // namespace infini::attention
