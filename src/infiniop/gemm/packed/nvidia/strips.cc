#include "infiniop/gemm/packed/nvidia/strips.h"

#include "infiniop/devices/nvidia/nest.h"

namespace infini::packed {
namespace {

int blockRowsOf(const Problem &p) { return p.rows <= 8 ? 8 : (p.rows <= 16 ? 16 : 32); }
int64_t blocksAcross(const Problem &p, int across) { return ceilDiv(p.format.columns, across * kStripWidth); }
int64_t clustersOf(const Problem &p, int across) { return blocksAcross(p, across) * ceilDiv(p.rows, blockRowsOf(p)); }

StripRing ringFor(const nvidia::Traits &traits, const Problem &p) {
    // A block fills a multiprocessor. Starting and reading x cost it about half a column of strips.
    const auto timeFor = [&](int across) {
        return (2 * across + 1) * ceilDiv(clustersOf(p, across), traits.multiprocessors);
    };
    StripRing ring{.across = 1};
    for (const int wider : {2, 4}) ring.across = timeFor(wider) <= timeFor(ring.across) ? wider : ring.across;
    const int strips = p.format.depth / kStripDepth;
    ring.turns = std::min(kStripWarps / ring.across, strips);
    const bool leavesHalf = 2 * clustersOf(p, ring.across) <= traits.multiprocessors;
    ring.splits = leavesHalf && strips > ring.turns && traits.largestCluster > 1 ? 2 : 1;

    const int warps = ring.across * ring.turns, groups = warps * groupsPerStrip(p.format);
    ring.xOffset = warps * kStripDepth * kStripWidth / 2;
    ring.scalesOffset = ring.xOffset + ring.turns * kStripDepth * blockRowsOf(p) * sizeOf(p.xType);
    ring.bytesBesideZeros = ring.zerosOffset = ring.scalesOffset + groups * kStripWidth * sizeOf(p.xType);
    ring.bytesOfZeros = groups * kStripWidth / 2;
    ring.stageBytes = static_cast<int>(roundUp(ring.zerosOffset + ring.bytesOfZeros, kSwizzlePeriod));
    ring.stages = std::min(kStripStages, (traits.sharedBytesPerBlock - 2 * kSwizzlePeriod) / ring.stageBytes);
    return ring;
}

int sharedBytesOf(const Problem &p, const StripRing &ring) {
    const int ofShares = ring.across * ring.turns * blockRowsOf(p) * (kStripWidth + kPadding) * 4;
    return std::max(ring.stages * ring.stageBytes, ofShares) + kSwizzlePeriod;
}

} // namespace

std::optional<StreamedStrips> StreamedStrips::plan(const nvidia::Device &device, const Problem &p) {
    if (!device.traits.wgmma) return {};
    const StripRing ring = ringFor(device.traits, p);
    if (ring.stages < 2) return {};
    const int64_t tiles = p.format.columns / kStripWidth;
    // `width` counts the 16-bit words that a tile has in each of its rows.
    const auto ofWeights = [&](int rows, int rowsPerStrip, int width) {
        return nvidia::TmaLayout::of({p.xType, {1, tiles, rows, width}, {0, width, tiles * width, 1}},
                                     {1, ring.across, ring.turns * rowsPerStrip, width}, false);
    };
    const int groups = groupsPerStrip(p.format), tileDepth = kSwizzleBytes / sizeOf(p.xType);
    const auto codes = ofWeights(p.format.depth / 16, kStripDepth / 16, 4 * kStripWidth);
    const auto scales = ofWeights(p.format.groups, groups, kStripWidth);
    const auto zeros = ofWeights(p.format.groups, groups, kStripWidth / 4);
    const auto x = nvidia::TmaLayout::of(
        {p.xType, {1, p.format.depth / tileDepth, p.rows, tileDepth}, {0, tileDepth, p.xPitch, 1}},
        {1, ring.turns * kStripDepth / tileDepth, blockRowsOf(p), tileDepth}, true);
    if (!codes || !scales || !zeros || !x) return {};
    return StreamedStrips(device, p, ring, {*codes, *scales, *zeros, *x});
}

StreamedStrips::StreamedStrips(const nvidia::Device &device, const Problem &p, const StripRing &ring,
                               const Layouts &layouts)
    : params_{p, {}, nvidia::divisorOf(blocksAcross(p, ring.across))}, ring_(ring), layouts_(layouts),
      shape_(clustersOf(p, ring.across) * ring.splits, 32 * ring.across * ring.turns, sharedBytesOf(p, ring),
             ring.splits),
      kernel_(device.load({.file = "infiniop/gemm/packed/cuda/strips.cuh",
                           .kernels = {fmt::format("packed::multiplyStrips<{}, {}, {}>", nvidia::typeName(p.xType),
                                                   groupsPerStrip(p.format), blockRowsOf(p) / 8)}})[0]),
      context_(device.context) {}

void StreamedStrips::operator()(const Args &args, Context context) const {
    Params params = params_;
    params.args = args;
    if (args.format != nullptr) params.geometry.format = *args.format;
    const Matrix &matrix = args.matrix;
    const StripMaps maps{layouts_.codes.mapAt(matrix.codes, context_), layouts_.scales.mapAt(matrix.scales, context_),
                         matrix.zeros != nullptr ? layouts_.zeros.mapAt(matrix.zeros, context_) : TensorMap{},
                         layouts_.x.mapAt(args.x, context_)};
    kernel_.launch(shape_, context.stream, &maps, &params, &ring_);
}

} // namespace infini::packed
