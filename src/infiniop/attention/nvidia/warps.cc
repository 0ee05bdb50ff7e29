#include "infiniop/attention/nvidia/plans.h"

#include <algorithm>
#include <array>

namespace infini::attention {
namespace {

constexpr std::string_view kFile = "infiniop/attention/cuda/warps.cuh";

// A few padded head sizes serve all.
int padded(int size, int largest) {
    constexpr std::array kSizes{32, 64, 128, 192, 256};
    const auto *found = std::ranges::lower_bound(kSizes, size);
    return found != kSizes.end() ? *found : largest;
}

// With one warp's worth of rows, the warps divide the keys instead. The tiling shrinks until it fits shared memory.
WarpTiling chooseTiling(const nvidia::Traits &traits, const Problem &p, int rows) {
    constexpr int kMostColumnsPerWarp = 256; // Their sums take half the registers.
    const bool half = isHalf(p.dtype);
    const int valueDepth = padded(p.valueDepth, kMaxValueDepth);
    const int valueWarps = static_cast<int>(ceilDiv(valueDepth, kMostColumnsPerWarp));
    const int leastKeys = half ? 16 : 8;
    const bool fewRows = rows <= 16;
    WarpTiling t{.elementBytes = sizeOf(p.dtype),
                 .depth = padded(p.depth, kMaxDepth),
                 .valueDepth = valueDepth,
                 .rowWarps = std::min(rows / 16, 8 / valueWarps),
                 .keyWarps = fewRows ? 4 : 1,
                 .valueWarps = valueWarps,
                 .keysPerWarp = leastKeys * (fewRows ? (valueDepth <= 64 ? 2 : 1) : (valueDepth <= 128 ? 4 : 2)),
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
                    "{} heads of size {} and {} need {} bytes of shared memory; the device has {}", p.dtype, p.depth,
                    p.valueDepth, t.sharedBytes(), traits.sharedBytesPerBlock);
            t.stages = 1;
        }
    }
    return t;
}

Divisor pageSizeOf(const Problem &p) { return nvidia::divisorOf(p.pageSize); }

std::string kernelName(const char *kernel, Dtype dtype, const WarpTiling &t) {
    return fmt::format("attention::{}<attention::Block<{}, {}, {}, {}, {}, {}, {}, {}>>", kernel,
                       nvidia::typeName(dtype), t.depth, t.valueDepth, t.rowWarps, t.keyWarps, t.valueWarps,
                       t.keysPerWarp, t.stages);
}

} // namespace

Plan<Args> planPrefill(const nvidia::Device &device, const Problem &p) {
    const WarpTiling tiling = chooseTiling(device.traits, p, 128);
    const nvidia::LaunchShape shape(Tiles{tiling.rows()}.count(p) * p.kvHeads, tiling.threads(), tiling.sharedBytes());
    const nvidia::Kernel kernel = device.load({.file = kFile, .kernels = {kernelName("prefill", p.dtype, tiling)}})[0];
    return {.run = [=, aligned = hasAlignedLayout(p), pageSize = pageSizeOf(p)](const Args &args, Context context) {
        const Params params{p, args, aligned && areAligned(args), pageSize};
        kernel.launch(shape, context.stream, &params);
    }};
}

Plan<Args> planDecode(const nvidia::Device &device, const Problem &p) {
    const int64_t rows = int64_t{p.queries} * p.group;
    const WarpTiling tiling = chooseTiling(device.traits, p, rows <= 16 ? 16 : 64);
    // As many blocks as are resident at once. Registers allow each multiprocessor two of the usual ones.
    const int resident =
        device.traits.multiprocessors *
        (2 * tiling.sharedBytes() < device.traits.sharedBytesPerBlock && tiling.threads() <= 128 ? 2 : 1);
    const int64_t blocksPerShare = p.kvHeads * ceilDiv(rows, tiling.rows());
    const int shares = static_cast<int>(std::max<int64_t>(resident / blocksPerShare, 1));
    const nvidia::LaunchShape shape(shares * blocksPerShare, tiling.threads(), tiling.sharedBytes());
    const nvidia::LaunchShape mergeShape(rows * p.kvHeads * p.sequences, kMergeThreads);
    const std::vector<nvidia::Kernel> kernels = device.load(
        {.file = kFile,
         .kernels = {kernelName("decode", p.dtype, tiling),
                     fmt::format("attention::merge<{}, {}>", nvidia::typeName(p.dtype), tiling.valueDepth)}});

    WorkspaceLayout layout;
    layout.reserve(p.sequences, sizeof(Span));
    const size_t partials = layout.reserve(
        shares > 1 ? 2 * rows * p.kvHeads * shares * partialFloats(tiling.valueDepth) : 0, sizeof(float));
    return {layout.size(),
            [=, aligned = hasAlignedLayout(p), pageSize = pageSizeOf(p)](const Args &args, Context context) {
                const Params params{p,
                                    args,
                                    aligned && areAligned(args),
                                    pageSize,
                                    shares,
                                    static_cast<Span *>(context.workspace),
                                    static_cast<float *>(context.from(partials).workspace)};
                kernels[0].launch(shape, context.stream, &params);
                if (shares > 1) kernels[1].launch(mergeShape, context.stream, &params);
            }};
}

} // namespace infini::attention
