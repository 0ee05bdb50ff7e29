#include "infiniop/attention/nvidia/plans.h"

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

// With one warp's worth of rows, the warps divide the keys instead. The tiling shrinks until it fits shared memory.
MmaTiling chooseTiling(const nvidia::Traits &traits, const Problem &p, int rows) {
    constexpr int kMostColumnsPerWarp = 256; // Their accumulators take half the registers.
    const bool half = isHalf(p.dtype);
    const int valueDim = padded(p.valueDim, kMaxValueDim);
    const int valueWarps = static_cast<int>(ceilDiv(valueDim, kMostColumnsPerWarp));
    const int leastKeys = half ? 16 : 8;
    const bool fewRows = rows <= 16;
    MmaTiling t{.elementBytes = sizeOf(p.dtype),
                .headDim = padded(p.headDim, kMaxHeadDim),
                .valueDim = valueDim,
                .rowWarps = std::min(rows / 16, 8 / valueWarps),
                .keyWarps = fewRows ? 4 : 1,
                .valueWarps = valueWarps,
                .keysPerWarp = leastKeys * (fewRows ? (valueDim <= 64 ? 2 : 1) : (valueDim <= 128 ? 4 : 2)),
                .stages = fewRows ? 3 : 2};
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

Plan<Args> planMmaPrefill(const nvidia::Device &device, const Problem &p) {
    const MmaTiling tiling = chooseTiling(device.traits, p, 128);
    const nvidia::LaunchShape shape(RowTiles{tiling.rows()}.count(p) * p.kvHeads, tiling.threads(),
                                    tiling.sharedBytes());
    const nvidia::Kernel kernel = device.load({.file = kFile, .kernels = {kernelName("prefill", p, tiling)}})[0];
    return {.run = [=, aligned = hasAlignedLayout(p), pageSize = pageSizeOf(p)](const Args &args, Context context) {
        const Params params{p, args, aligned && areAligned(args), pageSize};
        kernel.launch(shape, context.stream, &params);
    }};
}

Plan<Args> planDecode(const nvidia::Device &device, const Problem &p) {
    const int64_t rows = int64_t{p.queries} * p.group;
    const MmaTiling tiling = chooseTiling(device.traits, p, rows <= 16 ? 16 : 64);
    // As many blocks as are resident at once. Registers allow each multiprocessor two of the usual ones.
    const int resident =
        device.traits.multiprocessors *
        (2 * tiling.sharedBytes() < device.traits.sharedBytesPerBlock && tiling.threads() <= 128 ? 2 : 1);
    const int64_t blocksPerSplit = p.kvHeads * ceilDiv(rows, tiling.rows());
    const int splits = static_cast<int>(std::max<int64_t>(resident / blocksPerSplit, 1));
    const nvidia::LaunchShape shape(splits * blocksPerSplit, tiling.threads(), tiling.sharedBytes());
    const nvidia::LaunchShape combineShape(rows * p.kvHeads * p.sequences, kCombineThreads);
    const std::vector<nvidia::Kernel> kernels =
        device.load({.file = kFile,
                     .kernels = {kernelName("decode", p, tiling),
                                 fmt::format("attention::combineSplits<{}, {}, {}>", nvidia::typeName(p.dtype),
                                             tiling.valueDim, kernelVariantsOf(p) & (kSinks | kLse | kKvScales))}});

    WorkspaceLayout layout;
    layout.reserve(p.sequences, sizeof(SplitRange));
    const size_t partials =
        layout.reserve(splits > 1 ? 2 * rows * p.kvHeads * splits * partialFloats(tiling.valueDim) : 0, sizeof(float));
    return {layout.size(),
            [=, aligned = hasAlignedLayout(p), pageSize = pageSizeOf(p)](const Args &args, Context context) {
                const Params params{p,
                                    args,
                                    aligned && areAligned(args),
                                    pageSize,
                                    splits,
                                    static_cast<SplitRange *>(context.workspace),
                                    static_cast<float *>(context.from(partials).workspace)};
                kernels[0].launch(shape, context.stream, &params);
                if (splits > 1) kernels[1].launch(combineShape, context.stream, &params);
            }};
}

} // namespace infini::attention
