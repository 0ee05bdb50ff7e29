#include "infiniop/gemm/row/nvidia/gemv.h"

#include "infiniop/gemm/row/cuda/params.h"

namespace infini::row {

std::optional<Plan<Args>> plan(const nvidia::Device &device, const Problem &p) {
    // With more stages, or a longer prefetch, x waits behind the weights.
    constexpr int kStages = 2, kPrefetchSteps = 1;
    constexpr int kLongestUnit = 128 << 10, kMostLines = 1 << 30, kOtherBytes = 1024, kLeastWarps = 8;
    const nvidia::Traits &traits = device.traits;
    const Source &source = p.source;
    const gemm::Activation &activation = p.output.activation;
    const int halves = activation.isGated() && !activation.isInterleaved ? 2 : 1;
    const int64_t lines = int64_t{p.output.columns} * activation.projections();
    const int64_t units = ceilDiv(lines / halves, source.lines), steps = ceilDiv(p.sizeK, source.stepK);
    // A block takes all of K, so a few long units are left to split-K.
    const bool isNarrow = 2 * units < nvidia::kNominalMultiprocessors && steps * source.stageBytes > kLongestUnit;
    if (!isHalf(p.dtype) || isNarrow || lines > kMostLines) return std::nullopt;

    const int64_t inputBytes = steps * source.stepK * sizeOf(p.dtype) * (p.epsilon ? 2 : 1);
    const int64_t warpBytes =
        kStages * source.stageBytes + (32 * activation.projections() + source.lines) * sizeOf(kF32);
    const int64_t warps =
        std::min<int64_t>((traits.sharedBytesPerBlock - kOtherBytes - inputBytes) / warpBytes, kMostWarps);
    if (warps < kLeastWarps) return std::nullopt;

    // A block has no more outputs than threads. If its units are few, equal shares end sooner than more blocks do.
    const int64_t mostBlocks = roundUp(ceilDiv(units, 32 * warps / source.lines), traits.multiprocessors);
    const int64_t mostUnits = ceilDiv(units, mostBlocks),
                  blocks = mostUnits <= 4 ? ceilDiv(units, mostUnits) : std::min(units, mostBlocks);
    const int64_t sumBytes = (mostUnits * halves + warps) * source.lines * sizeOf(kF32);
    const Params sizes{.pitch = source.pitch,
                       .width = static_cast<int>(p.width),
                       .sizeK = static_cast<int>(p.sizeK),
                       .steps = static_cast<int>(steps),
                       .lines = static_cast<int>(lines),
                       .upLine = halves == 2 ? p.output.columns : 0,
                       .units = static_cast<int>(units / blocks),
                       .longerBlocks = static_cast<int>(units % blocks),
                       .sumsAt = static_cast<int>(inputBytes),
                       .stagesAt = static_cast<int>(roundUp(inputBytes + sumBytes, kStageAlignment)),
                       .prefetchSteps = kPrefetchSteps,
                       .epsilon = p.epsilon.value_or(0)};
    // Blocks that start while the previous kernel runs would otherwise pair up on the first multiprocessors to be free.
    const int64_t overHalf = traits.sharedBytesPerBlock / 2 + 2 * kOtherBytes;
    const nvidia::LaunchShape shape(blocks, static_cast<int>(32 * warps),
                                    std::max(sizes.stagesAt + warps * kStages * source.stageBytes, overHalf));
    const std::string name =
        fmt::format("row::gemv<{}, {}, {}, {}>", source.name, nvidia::typeName(p.dtype), kStages, traits.wgmma);
    const nvidia::Kernel kernel =
        device.load({.file = source.file, .kernels = {name}, .result = gemm::precisionOf(p.output)})[0];
    return Plan<Args>{.run = [=, output = p.output](const Args &args, Context context) {
        Params params = sizes;
        params.x = args.x;
        params.normWeight = args.normWeight;
        params.order = args.order;
        params.weights = static_cast<const char *>(args.weights);
        params.terms = args.terms;
        params.output = gemm::outputAt(output, args.y, args.residual, args.yScale);
        kernel.launch(shape, context.stream, &params);
    }};
}

} // namespace infini::row
