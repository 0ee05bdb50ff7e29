#include "infiniop/devices/nvidia/nest.h"
#include "infiniop/devices/nvidia/slots.h"
#include "infiniop/reduce/norm/nvidia/tiling.h"

#include <span>

namespace infini::norm {
namespace {

const char *formulaOf(Kind kind) {
#define INFINI_MATCH(Formula)                                                                                          \
    if (kind == Kind::k##Formula) return "norm::" #Formula;
    INFINI_NORMALIZATIONS(INFINI_MATCH)
#undef INFINI_MATCH
    fail(kInternal, "unknown normalisation");
}

// The launches of one tiling. Its kernels are loaded by the caller, so that several tilings' compile at the same time.
class TiledRows {
public:
    TiledRows(const RowTiling &tiling, const Rows &rows)
        : tiling_(tiling), nest_(rows.loop), shape_(ceilDiv(rows.loop.count(), tiling.rowsPerBlock) * tiling.segments,
                                                    tiling.rowsPerBlock * tiling.threads, tiling.sharedBytes,
                                                    tiling.stage == kCluster ? static_cast<int>(tiling.segments) : 1) {
        const int64_t packSize = kPackBytes / sizeOf(rows.dtype);
        const auto keepsAlignment = [&](Role role) { return nvidia::keepsAlignment(rows.loop, role, packSize); };
        sizes_ = {.rows = rows.loop.count(),
                  .width = rows.width,
                  .firstVisible = rows.firstVisible,
                  .rowBlocks = static_cast<unsigned>(shape_.blocks / tiling.segments),
                  .segments = static_cast<unsigned>(tiling.segments),
                  .segmentLength = tiling.segmentLength,
                  .stagedPitch = tiling.stagedPitch,
                  .epsilon = rows.epsilon,
                  .rowsAhead = tiling.rowsAhead,
                  .aligned = std::ranges::all_of(std::array{kY, kX, kAddend, kSide}, keepsAlignment)};
    }

    const nvidia::LaunchShape &shape() const { return shape_; }

    size_t workspace(const Rows &rows) const {
        const size_t partialBytes = rows.dtype == kF64 ? sizeof(Partial<double>) : sizeof(Partial<float>);
        return tiling_.stage == kMeasure ? sizes_.rows * tiling_.segments * partialBytes : 0;
    }

    void addKernelsTo(nvidia::ModuleSpec &module, const Rows &rows) const {
        module.kernels.push_back(kernelOf(rows, tiling_.stage));
        if (tiling_.stage != kMeasure) return;
        module.kernels.push_back(fmt::format("norm::mergeSegments<{}, {}>", formulaOf(rows.kind),
                                             nvidia::typeName(computeTypeOf(rows.dtype))));
        module.kernels.push_back(kernelOf(rows, kApply));
    }

    void launch(std::span<const nvidia::Kernel> kernels, const Args &args, Context context) const {
        RowParams params = sizes_;
        params.data = args;
        params.partials = context.workspace;
        for (const Role role : {kY, kX, kAddend, kSide, kWeight, kBias})
            params.aligned &= isAligned(args.of[role], kPackBytes);
        kernels[0].launch(shape_, context.stream, &params, nest_.data());
        if (tiling_.stage != kMeasure) return;
        kernels[1].launch({sizes_.rows, kMergeThreads}, context.stream, &params);
        kernels[2].launch(shape_, context.stream, &params, nest_.data());
    }

private:
    std::string kernelOf(const Rows &rows, Stage stage) const {
        const std::string types =
            fmt::format("{}, {}", nvidia::typeName(rows.dtype), nvidia::typeName(rows.weightDtype));
        const std::string kind = fmt::format("norm::RowKind<{}, {}, {}, {}, {}>", formulaOf(rows.kind), types,
                                             tiling_.threads, rows.roles, tiling_.held);
        const char *segment = tiling_.ragged ? "norm::RaggedSegment" : "norm::PackedSegment";
        if (tiling_.held > 0) segment = "norm::HeldSegment";
        return fmt::format("norm::normalizeRows<{}, {}, norm::Stage({}), {}>", kind, segment, static_cast<int>(stage),
                           nest_.capacity());
    }

    RowTiling tiling_;
    nvidia::Nest nest_;
    nvidia::LaunchShape shape_;
    RowParams sizes_{};
};

Plan<Args> planNvidiaRows(const nvidia::Device &device, const Rows &rows) {
    const TiledRows best(chooseTiling(device.traits, rows), rows);
    nvidia::ModuleSpec module{.file = "infiniop/reduce/norm/cuda/rows.cuh", .result = rows.dtype};
    best.addKernelsTo(module, rows);
    if (best.shape().cluster == 1) {
        return {best.workspace(rows), [best, kernels = device.load(module)](const Args &args, Context context) {
                    best.launch(kernels, args, context);
                }};
    }

    // Only the run knows its stream, whose part of the GPU may be too small for the cluster.
    nvidia::Traits withoutClusters = device.traits;
    withoutClusters.largestCluster = 1;
    const TiledRows split(chooseTiling(withoutClusters, rows), rows);
    split.addKernelsTo(module, rows);
    return {split.workspace(rows), [best, split, kernels = device.load(module)](const Args &args, Context context) {
                kernels[0].fits(best.shape(), context.stream)
                    ? best.launch(kernels, args, context)
                    : split.launch(std::span(kernels).subspan(1), args, context);
            }};
}

Plan<Args> planNvidiaColumns(const nvidia::Device &device, const Columns &problem) {
    const int64_t length = problem.row.extent;
    const int split = length <= kHeldPacks ? 1 : (length <= 8 * kHeldPacks ? 8 : 32);
    const int64_t packSize = kPackBytes / sizeOf(problem.dtype);
    const int64_t packsPerBatch = ceilDiv(problem.columns, packSize);
    const int64_t packs = problem.batches.count() * packsPerBatch;
    const auto keepsAlignment = [&](Role role) {
        return problem.row.strides[role] % packSize == 0 && nvidia::keepsAlignment(problem.batches, role, packSize);
    };
    const nvidia::Nest batches(problem.batches);
    const nvidia::LaunchShape shape(ceilDiv(packs, kColumnThreads / split), kColumnThreads);
    const nvidia::Kernel kernel =
        device.load({.file = "infiniop/reduce/norm/cuda/columns.cuh",
                     .kernels = {fmt::format("norm::normalizeColumns<{}, {}, {}, {}>", formulaOf(problem.kind),
                                             nvidia::typeName(problem.dtype), split, batches.capacity())},
                     .result = problem.dtype})[0];
    const ColumnParams sizes{.yStride = problem.row.strides[kY],
                             .xStride = problem.row.strides[kX],
                             .columns = problem.columns,
                             .packsPerBatch = nvidia::divisorOf(packsPerBatch),
                             .packs = packs,
                             .length = static_cast<int>(length),
                             .epsilon = problem.epsilon,
                             .aligned = problem.columns % packSize == 0 && keepsAlignment(kY) && keepsAlignment(kX)};
    return {.run = [=](const Args &args, Context context) {
        ColumnParams params = sizes;
        params.y = args.of[kY];
        params.x = args.of[kX];
        params.aligned &= nvidia::startPacks(params.y, params.x);
        kernel.launch(shape, context.stream, &params, batches.data());
    }};
}

} // namespace
} // namespace infini::norm

BACKEND(norm, Rows, nvidia, planNvidiaRows)
BACKEND(norm, Columns, nvidia, planNvidiaColumns)
