#include "infiniop/gemm/dense/gemm.h"
#include "infiniop/core/builder.h"
#include "infiniop/devices/nvidia/slots.h"
#include "infiniop/gemm/packed/cuda/params.h"
#include "infiniop/gemm/packed/layouts.h"
#include "infiniop/gemm/packed/nvidia/convert.h"
#include "infiniop/gemm/packed/nvidia/sources.h"

namespace infini::packed {
namespace {

static_assert(kFewTileRows == kGemvRows && kManyTileRows == kTileRows);

// The types of x, of the bias and of y.
std::string typesOf(const Problem &p) {
    return fmt::format("{}, {}, {}", nvidia::typeName(p.xType), nvidia::typeName(p.dtype),
                       nvidia::typeName(outputTypeOf(p)));
}

bool hasAlignedLayout(const Problem &p) {
    const int64_t columnStride = p.format.packing == Packing::kPlain ? p.format.columnStride : 0;
    return (p.format.sizeK | p.xPitch | columnStride) * sizeOf(p.xType) % kPackBytes == 0 &&
           (p.format.columns | p.yPitch) * sizeOf(outputTypeOf(p)) % kPackBytes == 0;
}

// Columns as the kernels count them: with a gate, gate and up in turns of 8.
int64_t placesOf(const Problem &p) {
    return p.projections() == 1 ? p.format.columns : 2 * roundUp(p.format.columns, 8);
}

// One kernel, with `blocks` blocks for each `blockRows` rows of a tile.
class GemmLaunch {
public:
    struct Shape {
        int blockRows;
        int64_t blocks;
        int threads;
        int64_t sharedBytes = 0;
    };

    GemmLaunch(const nvidia::Device &device, const Problem &problem, const nvidia::ModuleSpec &module,
               const Shape &shape)
        : spec_(withTiles(problem, shape.blockRows)), blocks_(nvidia::divisorOf(shape.blocks)),
          aligned_(hasAlignedLayout(problem)),
          shape_(spec_.tiles() * (spec_.tileRows / shape.blockRows) * shape.blocks, shape.threads, shape.sharedBytes),
          kernel_(device.load(module)[0]) {}

    bool isAligned(const Args &args) const {
        return aligned_ && nvidia::startPacks(args.x, args.y, args.weights.codes);
    }

    void operator()(const Args &args, Context context) const {
        Params params{spec_, args, blocks_, isAligned(args)};
        if (args.format != nullptr) params.spec.format = *args.format;
        kernel_.launch(shape_, context.stream, &params);
    }

private:
    static GemmSpec withTiles(GemmSpec spec, int blockRows) {
        if (spec.experts == 0) spec.tileRows = blockRows;
        return spec;
    }

    GemmSpec spec_;
    Divisor blocks_;
    bool aligned_;
    nvidia::LaunchShape shape_;
    nvidia::Kernel kernel_;
};

GemmLaunch f32Launch(const nvidia::Device &device, const Problem &p) {
    return {device,
            p,
            {.file = "infiniop/gemm/packed/cuda/gemm_f32.cuh",
             .kernels = {fmt::format("packed::gemmF32<{}>", columnTypeOf(p.format.packing, kF32))}},
            {kFloatRows, ceilDiv(int64_t{p.format.columns} * p.projections(), kFloatColumns * kFloatThreads / 32),
             kFloatThreads}};
}

GemmLaunch gemvLaunch(const nvidia::Device &device, const Problem &p) {
    constexpr int kColumns = 16;
    const bool isPlain = p.format.packing == Packing::kPlain;
    const int rows = p.unsorted ? kLoneTileRows : kGemvRows;
    const std::string reader = fmt::format("packed::{}<{}, {}>", isPlain ? "PackReader" : "SlowReader",
                                           columnTypeOf(p.format.packing, p.xType), nvidia::typeName(p.xType));
    // Where the blocks are too few to fill the device, more warps split K, as long as all can be resident at once.
    constexpr int64_t kWarpsPerMultiprocessor = kMostWarps;
    const int64_t blocks = ceilDiv(placesOf(p), kColumns);
    const int64_t allBlocks = blocks * (p.experts > 0 ? p.tiles() : ceilDiv(p.rows, rows));
    const int64_t steps = ceilDiv(int64_t{p.format.sizeK} * sizeOf(p.xType), kPacksPerStep * kPackBytes);
    const int64_t sharing = ceilDiv(allBlocks, device.traits.multiprocessors);
    const int64_t room = sharing <= 8 ? kWarpsPerMultiprocessor / sharing : 4;
    const int64_t warps = ceilDiv(steps, ceilDiv(steps, room));
    return {device,
            p,
            {.file = "infiniop/gemm/packed/cuda/gemv.cuh",
             .kernels = {fmt::format("packed::gemv<{}, {}, {}, {}>", reader, typesOf(p), rows / 8, isPlain)}},
            {rows, blocks, static_cast<int>(32 * warps), warps * rows * (kColumns + kPadding) * 4}};
}

GemmLaunch gemmLaunch(const nvidia::Device &device, const Problem &p) {
    constexpr int kOtherBytes = 4096; // For the columns' terms, and to align the stages.
    const bool wgmma = device.traits.wgmma;
    const int stages =
        std::min((device.traits.sharedBytesPerBlock - kOtherBytes + kSwizzlePeriod) / kStageBytes, wgmma ? 4 : 3);
    return {device,
            p,
            {.file = "infiniop/gemm/packed/cuda/gemm.cuh",
             .kernels = {fmt::format(
                 "packed::tiledGemm<{column}, {types}, packed::Activation({activation}), {wgmma}, {stages}>",
                 fmt::arg("column", columnTypeOf(p.format.packing, p.xType)), fmt::arg("types", typesOf(p)),
                 fmt::arg("activation", static_cast<int>(p.activation)), fmt::arg("wgmma", wgmma),
                 fmt::arg("stages", stages))},
             .result = outputTypeOf(p),
             .architectureSpecific = wgmma},
            {kTileRows, ceilDiv(placesOf(p), kTileColumns), kTileThreads, stages * kStageBytes + kSwizzlePeriod}};
}

// With so many rows, writing the weights out costs little beside the vendor's GEMM.
Plan<Args> planExpanded(const nvidia::Device &device, const Problem &p) {
    const Format &format = p.format;
    PlanBuilder<Args> plan(device);
    const Buffer y = plan.argument(plan.args.y, {p.dtype, {p.rows, format.columns}, {p.yPitch, 1}});
    const Buffer x = plan.argument(plan.args.x, {p.dtype, {p.rows, format.sizeK}, {p.xPitch, 1}});
    const Buffer bias = plan.argument(plan.args.bias, p.dtype, {format.columns});
    const Buffer expanded = plan.temporary(p.dtype, {format.columns, format.sizeK});
    const auto bindExpansion = [format](const Args &args, void *target) {
        return ColumnExpansion{target, args.weights, args.format != nullptr ? *args.format : format};
    };
    const auto bindGemm = [alpha = p.alpha](const Args &args, const void *b) {
        return gemm::Args{args.y, args.x, b, alpha, args.bias != nullptr ? 1.0F : 0.0F};
    };
    plan.add(planExpandedColumns(device, p.dtype, format), bindExpansion, expanded);
    plan.when([](const Args &args) { return args.bias != nullptr; },
              [&] { copyColumns(y, bias, p.permutesBias ? ColumnOrder::kChannel : ColumnOrder::kPlain); });
    plan.add(gemm::plan(device, y, x, expanded.transposed()), bindGemm, expanded);
    return plan.finish();
}

// For plain weights, and for any that are read a code at a time.
Plan<Args> planGeneral(const nvidia::Device &device, const Problem &p) {
    constexpr int64_t kMostRereadRows = 96; // Up to here, reading the codes once for each tile of rows is faster.
    const bool many = p.experts > 0 ? p.tileRows == kTileRows : p.rows > kMostRereadRows;
    if (many && p.format.packing != Packing::kPlain) return planExpanded(device, p);
    if (p.xType == kF32) return {.run = f32Launch(device, p)};
    return {.run = many ? gemmLaunch(device, p) : gemvLaunch(device, p)};
}

// Experts in MXFP4 are a scaled::Problem here.
Plan<Args> planInOrder(const nvidia::Device &device, const Problem &p) {
    if (p.format.packing == Packing::kMxfp4) return planOnSource(device, p);
    if (!hasMarlinSource(p.format)) return planGeneral(device, p);
    // Misaligned weights alone are not worth a workspace for all of them.
    const Plan<Args> general = p.mayListGroups ? planGeneral(device, p) : Plan<Args>{.run = gemvLaunch(device, p)};
    const Plan<Args> mixed = planOnSource(device, p);
    return {std::max(general.workspace, mixed.workspace), [=](const Args &args, Context context) {
                (suitsMarlinSource(args.weights) ? mixed : general).run(args, context);
            }};
}

Plan<Args> planNvidiaGemm(const nvidia::Device &device, const Problem &p) {
    if (!p.permutationRange) return planInOrder(device, p);
    return planPermuted(device, p, planPermute(device, p, *p.permutationRange),
                        [&](const Problem &problem) { return planInOrder(device, problem); });
}

} // namespace
} // namespace infini::packed

BACKEND(packed, Problem, nvidia, planNvidiaGemm)
