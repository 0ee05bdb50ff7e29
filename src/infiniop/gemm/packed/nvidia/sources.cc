#include "infiniop/gemm/packed/nvidia/sources.h"

#include "infiniop/devices/nvidia/slots.h"

namespace infini::packed {
namespace {

Plan<mixed::Args> planOnMarlin(const nvidia::Device &device, const Format &format, const gemm::Tiling &tiling,
                               const Tensor &x) {
    const mixed::Encoding encoding{format.bits == 4 ? mixed::Code::kInt4 : mixed::Code::kInt8,
                                   x.dtype == kF16 ? mixed::Scale::kF16 : mixed::Scale::kBF16,
                                   mixed::Offset::kZeroPoint,
                                   format.groups == 1 ? 0 : mixed::groupsInChunk(format.groupSize)};
    const int bitsPerColumn = mixed::kChunk * format.bits + encoding.spans() * (16 + format.bits);
    mixed::Source source{.file = "infiniop/gemm/packed/cuda/marlin_source.cuh",
                         .name = fmt::format("packed::MarlinSource<{}, {}, {}, {}>", nvidia::typeName(x.dtype),
                                             format.bits, encoding.groups, device.traits.wgmma),
                         .encoding = encoding,
                         .panelBytes = mixed::kPanel * bitsPerColumn / 8,
                         .panelsTogether = 2};
    if (device.traits.wgmma) {
        source.boxes = [format](const mixed::Blocking &blocking) {
            const int words = 32 * format.bits; // Of a tile
            const int64_t tiles = format.columns / 64;
            return nvidia::TmaLayout::of({kI32, {1, tiles, format.sizeK / 16, words}, {0, words, tiles * words, 1}},
                                         {1, blocking.across / 2, blocking.turns * mixed::kChunk / 16, words}, false);
        };
    }
    return mixed::plan(device, {source, {format.columns, format.sizeK, format.groups, format.groupSize}, tiling, x});
}

} // namespace

Plan<mixed::Args> planOnMxfp4(const nvidia::Device &device, int lines, const gemm::Tiling &tiling, const Tensor &x,
                              float alpha) {
    constexpr int kBlock = 32, kScaleBytes = 8;
    const auto sizeK = static_cast<int>(x.shape[1]);
    mixed::Source source{
        .file = "infiniop/gemm/packed/cuda/mxfp4_source.cuh",
        .name = fmt::format("packed::Mxfp4Source<{}>", device.traits.wgmma),
        .encoding = {mixed::Code::kF4, mixed::Scale::kE8M0, mixed::Offset::kNone, mixed::groupsInChunk(kBlock)},
        .panelBytes = mixed::kPanel * (mixed::kChunk / 2 + kScaleBytes),
        .mayRound = x.dtype == kBF16, // F16 could not hold every weight.
        .interleaves = true};
    if (device.traits.wgmma) {
        source.boxes = [all = int64_t{lines} * tiling.rows.groups, sizeK](const mixed::Blocking & /*blocking*/) {
            return nvidia::TmaLayout::of(Tensor::dense(INFINI_DTYPE_U8, Dims{1, 1, all, sizeK / 2}),
                                         {1, 1, mixed::kPanel, mixed::kChunk / 2}, true);
        };
    }
    return mixed::plan(device, {.source = source,
                                .extents = {lines, sizeK, sizeK / kBlock, kBlock},
                                .tiling = tiling,
                                .x = x,
                                .alpha = alpha});
}

bool hasMarlinSource(const Format &format) {
    return format.packing == Packing::kMarlin && format.groupSize % 16 == 0 && format.sizeK % format.groups == 0;
}

bool suitsMarlinSource(const Weights &weights) {
    return weights.groups == nullptr && nvidia::startPacks(weights.codes, weights.scales, weights.zeros);
}

Plan<Args> planOnSource(const nvidia::Device &device, const Problem &p) {
    const Format &format = p.format;
    const gemm::Tiling tiling = mixed::plainTiling(p.rows, format.columns, p.yPitch, p.dtype);
    const Tensor x{p.xType, {p.rows, format.sizeK}, {p.xPitch, 1}};
    const Plan<mixed::Args> gemm = format.packing == Packing::kMarlin
                                       ? planOnMarlin(device, format, tiling, x)
                                       : planOnMxfp4(device, format.columns, tiling, x, p.alpha);
    return {gemm.workspace, [run = gemm.run](const Args &args, Context context) {
                const Weights &weights = args.weights;
                run({args.y, args.x, {weights.codes, weights.scales, weights.zeros}, args.bias}, context);
            }};
}

} // namespace infini::packed
