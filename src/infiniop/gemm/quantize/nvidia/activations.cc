#include "infiniop/gemm/quantize/activations.h"

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/slots.h"
#include "infiniop/gemm/quantize/cuda/params.h"

namespace infini::quantize {
namespace {

// One launch of cuda/activations.cuh. A row's threads depend on its width alone, and so does the order of its sum.
struct ActivationPass {
    ActivationPass(const nvidia::Device &device, const Activations &p, Source source) {
        const int64_t rows = p.codes.shape[0], width = p.codes.shape[1], packSize = kPackBytes / sizeOf(p.x.dtype);
        const int64_t packs = roundUp(width, kGroup) / packSize;
        Tiling tiling = Tiling::kPacks;
        // With few values, less work for each thread ends sooner.
        const bool isSmall = rows * packs <= int64_t{nvidia::kNominalMultiprocessors} * kThreads;
        int held = isSmall && p.prologue == Prologue::kSwiglu ? 1 : 2;
        int64_t threads = kThreads, tiles = ceilDiv(rows * packs, held * threads);
        if (p.prologue == Prologue::kRmsNorm || source == Source::kRow || source == Source::kCluster) {
            while (held < 4 && packs > int64_t{held} * kMostActivationThreads) held *= 2;
            threads = std::min<int64_t>(roundUp(ceilDiv(packs, held), 32), kMostActivationThreads);
            tiling = packs > held * threads ? Tiling::kLongRow : Tiling::kRow;
            tiles = rows;
        }
        constexpr int64_t kResidentThreads = 2048;
        const int64_t resident = device.traits.multiprocessors * std::min<int64_t>(kResidentThreads / threads, 16);
        shape = {source == Source::kMeasure ? std::min(tiles, resident) : tiles, static_cast<int>(threads), 0,
                 source == Source::kCluster ? static_cast<int>(rows) : 1};

        const int64_t rowBytes = p.x.shape[1] * sizeOf(p.x.dtype);
        const bool prefetches = rowBytes >= 1024 && source != Source::kMeasure;
        const Dtype weight = p.weight ? p.weight->dtype : p.x.dtype;
        const int64_t weightStride = p.weight ? p.weight->strides[0] : 1;
        sizes = {.rows = rows,
                 .tiles = tiles,
                 .codePitch = p.codes.strides[0],
                 .xPitch = p.x.strides[0],
                 .scalePitch = p.scales.strides[0],
                 .scaleStride = p.scales.strides[1],
                 .weightStride = weightStride,
                 .threadsPerRow = nvidia::divisorOf(packs / held),
                 .width = static_cast<int>(width),
                 .turns = static_cast<int>(ceilDiv(packs, held * threads)),
                 .partialCount = static_cast<int>(std::min(tiles, resident)),
                 .rowsAhead = prefetches ? static_cast<int>(device.traits.l2Bytes / 10 / rowBytes) : 0,
                 .epsilon = p.epsilon,
                 .aligned = width % packSize == 0 && weightStride == 1 && sizeOf(weight) >= sizeOf(p.x.dtype) &&
                            (rows == 1 || (p.codes.strides[0] % packSize == 0 && p.x.strides[0] % packSize == 0))};
        const std::string operands =
            fmt::format("{}, {}, {}, {}", nvidia::typeName(p.x.dtype), nvidia::typeName(weight), p.weight.has_value(),
                        nvidia::typeName(p.codes.dtype));
        name = fmt::format("quantize::quantizeActivations<quantize::ActivationKind<{}, quantize::Prologue({}), "
                           "quantize::Source({}), quantize::Tiling({}), {}>>",
                           operands, static_cast<int>(p.prologue), static_cast<int>(source), static_cast<int>(tiling),
                           held);
        codeAlignment = static_cast<int>(packSize);
    }

    void launch(const Activations::Args &args, Context context) const {
        ActivationParams params = sizes;
        params.codes = args.codes;
        params.scales = static_cast<float *>(args.scales);
        params.partials = static_cast<float *>(context.workspace);
        params.x = args.x;
        params.weight = args.weight;
        params.staticScale = static_cast<const float *>(args.staticScale);
        params.aligned &= nvidia::startPacks(args.x, args.weight) && isAligned(args.codes, codeAlignment);
        kernel.launch(shape, context.stream, &params);
    }

    std::string name;
    nvidia::Kernel kernel;
    nvidia::LaunchShape shape{0, 0};
    ActivationParams sizes{};
    int codeAlignment;
};

// A cluster comes last, since a stream's part of the GPU may be too small for it.
std::vector<Source> sourcesOf(const nvidia::Traits &gpu, const Activations &p) {
    const int64_t rows = p.codes.shape[0];
    if (p.isStatic) return {Source::kStatic};
    if (p.granularity == Granularity::kGroups) return {Source::kGroups};
    if (p.granularity == Granularity::kRow || rows == 1)
        return {p.codes.shape[1] <= kGroup ? Source::kGroups : Source::kRow};
    if (rows > std::min(gpu.largestCluster, kMostClusteredRows)) return {Source::kMeasure, Source::kPartials};
    return {Source::kMeasure, Source::kPartials, Source::kCluster};
}

PlanFor<Activations> planNvidiaActivations(const nvidia::Device &device, const Activations &p) {
    std::vector<ActivationPass> passes;
    nvidia::ModuleSpec module{.file = "infiniop/gemm/quantize/cuda/activations.cuh"};
    for (const Source source : sourcesOf(device.traits, p))
        module.kernels.push_back(passes.emplace_back(device, p, source).name);
    const std::vector<nvidia::Kernel> kernels = device.load(module);
    for (size_t i = 0; i < passes.size(); ++i) passes[i].kernel = kernels[i];

    return {passes.size() > 1 ? passes[0].shape.blocks * sizeof(float) : 0,
            [passes](const Activations::Args &args, Context context) {
                const ActivationPass &last = passes.back();
                if (last.shape.cluster > 1 && last.kernel.fits(last.shape, context.stream))
                    return last.launch(args, context);
                for (const ActivationPass &pass : passes) {
                    if (pass.shape.cluster == 1) pass.launch(args, context);
                }
            }};
}

} // namespace
} // namespace infini::quantize

BACKEND(quantize, Activations, nvidia, planNvidiaActivations)
