#include "infiniop/gemm/mixed/nvidia/gemm.h"

#include "infiniop/devices/nvidia/nest.h"
#include "infiniop/gemm/mixed/nvidia/tiling.h"

namespace infini::mixed {
namespace {

int termsOf(const Problem &p) { return p.x.dtype == kF32 ? kTermsOfF32 : 1; }

// The kernel takes rows of whole aligned packs, in order. This copies any others to the start of the workspace.
class RowStager {
public:
    RowStager(const nvidia::Device &device, const Problem &p)
        : isNeeded_(p.x.dtype == kF32 || p.isOrdered || p.source.interleaves ||
                    (p.x.shape[1] | p.x.strides[0]) % 8 != 0 || p.x.strides[0] < 0 ||
                    p.x.strides[0] >= int64_t{1} << 31),
          width_(static_cast<int>(roundUp(p.isOrdered ? p.extents.sizeK : p.x.shape[1], 8))),
          staging_{.xPitch = p.x.strides[0],
                   .packs = (p.isOrdered ? p.tiling.rows.count : p.x.shape[0]) * (width_ / 8),
                   .matrixBytes = p.extents.matrixBytes,
                   .packsPerRow = nvidia::divisorOf(width_ / 8),
                   .width = static_cast<int>(p.x.shape[1]),
                   .interleaves = p.source.interleaves},
          shape_(ceilDiv(staging_.packs, kRowThreads), kRowThreads),
          kernel_(
              device.load({.file = "infiniop/gemm/mixed/cuda/rows.cuh",
                           .kernels = {p.x.dtype == kF32 ? "mixed::stageRows<float>" : "mixed::stageRows<U16>"}})[0]) {}

    // Of one term.
    int64_t bytes() const { return staging_.packs * kPackBytes; }

    // Fills in all about x.
    void provide(Params &params, const Args &args, Context context) const {
        const bool stages = isNeeded_ || !isAligned(args.x, kPackBytes);
        params.x = stages ? context.workspace : args.x;
        params.xPitchBytes = static_cast<unsigned>(2 * (stages ? width_ : staging_.xPitch));
        params.width = width_;
        params.readsPositions = args.inputs != nullptr;
        if (!stages) return;
        Staging staging = staging_;
        staging.y = context.workspace;
        staging.x = args.x;
        staging.order = args.inputs;
        staging.rows = params.tiling.rows;
        kernel_.launch(shape_, context.stream, &staging);
    }

private:
    bool isNeeded_;
    int width_;
    Staging staging_;
    nvidia::LaunchShape shape_;
    nvidia::Kernel kernel_;
};

nvidia::Kernel kernelFor(const nvidia::Device &device, const Problem &p, const Configuration &c) {
    const std::string name =
        fmt::format("mixed::multiply<{source}, {type}, mixed::Method({method}), {rows}, mixed::Scope({scope})>",
                    fmt::arg("source", p.source.name), fmt::arg("type", nvidia::typeName(operandTypeOf(p.x.dtype))),
                    fmt::arg("method", static_cast<int>(c.method)), fmt::arg("rows", c.schedule.tileRows),
                    fmt::arg("scope", static_cast<int>(c.scope)));
    return device.load({.file = p.source.file,
                        .kernels = {name},
                        .result = gemm::precisionOf(p.tiling.output),
                        .architectureSpecific = c.method == Method::kWgmma})[0];
}

// The products of an F32's terms are added up with the splits of K.
gemm::Tiling withSplitsOfTerms(gemm::Tiling tiling, int terms) {
    tiling.schedule.splits *= terms;
    return tiling;
}

} // namespace

gemm::Tiling plainTiling(int64_t rows, int columns, int64_t yPitch, Dtype dtype) {
    REQUIRE(rows <= 1 << 30, kBadShape, "there are {} rows; the limit is 2^30", rows);
    return {.rows = {.mode = gemm::Rows::kAll, .count = static_cast<int>(rows), .groups = 1, .fanOut = 1},
            .columns = gemm::Columns::of(columns, {}),
            .terms = {.biasStride = 1, .biasType = gemm::elementOf(dtype)},
            .output = {.pitch = yPitch, .columns = columns, .type = gemm::elementOf(dtype)}};
}

Plan<Args> plan(const nvidia::Device &device, const Problem &p) {
    const Configuration c = configurationFor(device.traits, p);
    const gemm::Output &output = p.tiling.output;
    Params sizes{.blocking = c.blocking,
                 .extents = p.extents,
                 .alpha = p.alpha,
                 .upPanel = keepsGatesApart(p) ? output.columns / kPanel : 0,
                 .tiling = p.tiling};
    sizes.tiling.schedule = c.schedule;
    const bool mayWritePacks = c.blocking.turns == 1 && c.schedule.splits == 1 &&
                               (output.columns | output.pitch) % 8 == 0 && output.type == gemm::elementOf(p.x.dtype);
    const int terms = termsOf(p);
    const RowStager stager(device, p);
    const gemm::SplitK splitK(device, withSplitsOfTerms(sizes.tiling, terms));
    const nvidia::Kernel kernel = kernelFor(device, p, c);
    const nvidia::LaunchShape shape(c.scope == Scope::kOneWave ? c.schedule.items
                                                               : gemm::blocksOf(device, sizes.tiling),
                                    kProducerThreads + 32 * c.blocking.warps(), c.sharedBytes());
    const std::optional<nvidia::TmaLayout> boxes = p.source.boxes ? p.source.boxes(c.blocking) : std::nullopt;
    REQUIRE(boxes || !p.source.boxes, kInternal, "TMA cannot read the weights");
    WorkspaceLayout workspace;
    workspace.reserve(terms, stager.bytes());
    const size_t partials = workspace.reserve(static_cast<int64_t>(splitK.workspace()));

    return {workspace.size(), [=, gpu = device.context](const Args &args, Context context) {
                Params params = sizes;
                gemm::Tiling &tiling = params.tiling;
                if (boxes && isAligned(args.weights.codes, kPackBytes))
                    params.map = boxes->mapAt(args.weights.codes, gpu);
                params.weights = args.weights;
                params.writesPacks = mayWritePacks && isAligned(args.y, kPackBytes);
                tiling.rows.offsets = args.offsets;
                tiling.rows.order = args.order;
                tiling.terms.bias = args.bias;
                tiling.output = gemm::outputAt(tiling.output, args.y, args.residual, args.yScale);
                stager.provide(params, args, context);
                splitK.run(tiling, context.from(partials), [&] {
                    Params own = params;
                    for (int term = 0; term < terms; ++term) {
                        kernel.launch(shape, context.stream, &own);
                        gemm::Output &sums = own.tiling.output;
                        sums.y = advance(sums.y, tiling.schedule.splits * sums.splitStride * sizeOf(kF32));
                        own.x = advance(own.x, stager.bytes());
                        own.tiling.terms.bias = nullptr;
                    }
                });
            }};
}

} // namespace infini::mixed
