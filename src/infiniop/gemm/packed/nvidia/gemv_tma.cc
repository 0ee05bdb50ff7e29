#include "infiniop/gemm/packed/nvidia/gemv_tma.h"

#include "infiniop/devices/nvidia/nest.h"

namespace infini::packed {
namespace {

int blockRowsOf(const Problem &p) { return p.rows <= 8 ? 8 : (p.rows <= 16 ? 16 : 32); }
int64_t blocksAcross(const Problem &p, int across) { return ceilDiv(p.format.columns, across * kStripWidth); }
int64_t clustersOf(const Problem &p, int across) { return blocksAcross(p, across) * ceilDiv(p.rows, blockRowsOf(p)); }

StripPipeline pipelineFor(const nvidia::Traits &traits, const Problem &p) {
    // A block fills a multiprocessor. Starting and reading x cost it about half a column of strips.
    const auto timeFor = [&](int across) {
        return (2 * across + 1) * ceilDiv(clustersOf(p, across), traits.multiprocessors);
    };
    StripPipeline pipeline{.across = 1};
    for (const int wider : {2, 4})
        pipeline.across = timeFor(wider) <= timeFor(pipeline.across) ? wider : pipeline.across;
    const int strips = p.format.sizeK / kStripK;
    pipeline.turns = std::min(kStripWarps / pipeline.across, strips);
    const bool leavesHalf = 2 * clustersOf(p, pipeline.across) <= traits.multiprocessors;
    pipeline.splits = leavesHalf && strips > pipeline.turns && traits.largestCluster > 1 ? 2 : 1;

    const int warps = pipeline.across * pipeline.turns, groups = warps * groupsPerStrip(p.format);
    pipeline.xOffset = warps * kStripK * kStripWidth / 2;
    pipeline.scalesOffset = pipeline.xOffset + pipeline.turns * kStripK * blockRowsOf(p) * sizeOf(p.xType);
    pipeline.bytesBesideZeros = pipeline.zerosOffset = pipeline.scalesOffset + groups * kStripWidth * sizeOf(p.xType);
    pipeline.bytesOfZeros = groups * kStripWidth / 2;
    pipeline.stageBytes = static_cast<int>(roundUp(pipeline.zerosOffset + pipeline.bytesOfZeros, kSwizzlePeriod));
    pipeline.stages = std::min(kStripStages, (traits.sharedBytesPerBlock - 2 * kSwizzlePeriod) / pipeline.stageBytes);
    return pipeline;
}

int sharedBytesOf(const Problem &p, const StripPipeline &pipeline) {
    const int ofPartials = pipeline.across * pipeline.turns * blockRowsOf(p) * (kStripWidth + kPadding) * 4;
    return std::max(pipeline.stages * pipeline.stageBytes, ofPartials) + kSwizzlePeriod;
}

} // namespace

std::optional<TmaGemv> TmaGemv::plan(const nvidia::Device &device, const Problem &p) {
    if (!device.traits.wgmma) return {};
    const StripPipeline pipeline = pipelineFor(device.traits, p);
    if (pipeline.stages < 2) return {};
    const int64_t tiles = p.format.columns / kStripWidth;
    // `width` counts the 16-bit words that a tile has in each of its rows.
    const auto ofWeights = [&](int rows, int rowsPerStrip, int width) {
        return nvidia::TmaLayout::of({p.xType, {1, tiles, rows, width}, {0, width, tiles * width, 1}},
                                     {1, pipeline.across, pipeline.turns * rowsPerStrip, width}, false);
    };
    const int groups = groupsPerStrip(p.format), tileK = kSwizzleBytes / sizeOf(p.xType);
    const auto codes = ofWeights(p.format.sizeK / 16, kStripK / 16, 4 * kStripWidth);
    const auto scales = ofWeights(p.format.groups, groups, kStripWidth);
    const auto zeros = ofWeights(p.format.groups, groups, kStripWidth / 4);
    const auto x = nvidia::TmaLayout::of({p.xType, {1, p.format.sizeK / tileK, p.rows, tileK}, {0, tileK, p.xPitch, 1}},
                                         {1, pipeline.turns * kStripK / tileK, blockRowsOf(p), tileK}, true);
    if (!codes || !scales || !zeros || !x) return {};
    return TmaGemv(device, p, pipeline, {*codes, *scales, *zeros, *x});
}

TmaGemv::TmaGemv(const nvidia::Device &device, const Problem &p, const StripPipeline &pipeline, const Layouts &layouts)
    : params_{p, {}, nvidia::divisorOf(blocksAcross(p, pipeline.across))}, pipeline_(pipeline), layouts_(layouts),
      shape_(clustersOf(p, pipeline.across) * pipeline.splits, 32 * pipeline.across * pipeline.turns,
             sharedBytesOf(p, pipeline), pipeline.splits),
      kernel_(device.load({.file = "infiniop/gemm/packed/cuda/gemv_tma.cuh",
                           .kernels = {fmt::format("packed::gemvTma<{}, {}, {}>", nvidia::typeName(p.xType),
                                                   groupsPerStrip(p.format), blockRowsOf(p) / 8)}})[0]),
      context_(device.context) {}

void TmaGemv::operator()(const Args &args, Context context) const {
    Params params = params_;
    params.args = args;
    if (args.format != nullptr) params.spec.format = *args.format;
    const Weights &weights = args.weights;
    const StripMaps maps{layouts_.codes.mapAt(weights.codes, context_), layouts_.scales.mapAt(weights.scales, context_),
                         weights.zeros != nullptr ? layouts_.zeros.mapAt(weights.zeros, context_) : TensorMap{},
                         layouts_.x.mapAt(args.x, context_)};
    kernel_.launch(shape_, context.stream, &maps, &params, &pipeline_);
}

} // namespace infini::packed
