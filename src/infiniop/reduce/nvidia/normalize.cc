#include "infiniop/devices/nvidia/nest.h"
#include "infiniop/devices/nvidia/slots.h"
#include "infiniop/reduce/nvidia/tiling.h"

namespace infini::reduce {
namespace {

const char *formulaOf(Kind kind) {
#define INFINI_MATCH(Formula)                                                                                          \
    if (kind == Kind::k##Formula) return "reduce::" #Formula;
    INFINI_NORMALIZATIONS(INFINI_MATCH)
#undef INFINI_MATCH
    fail(kInternal, "unknown normalisation");
}

RowParams bind(RowParams params, const Args &args, Context context) {
    params.data = args;
    params.partials = context.workspace;
    for (const Role role : {kY, kX, kAddend, kSide, kWeight, kBias})
        params.aligned &= isAligned(args.of[role], kPackBytes);
    return params;
}

Plan<Args> rowsOnNvidia(const nvidia::Device &device, const Rows &rows) {
    const RowTiling tiling = chooseTiling(device.traits, rows);
    const nvidia::Nest nest(rows.loop);
    const int64_t rowBlocks = ceilDiv(rows.loop.count(), tiling.rowsPerBlock);
    const nvidia::LaunchShape shape(rowBlocks * tiling.segments, tiling.rowsPerBlock * tiling.threads,
                                    tiling.sharedBytes,
                                    tiling.stage == kCluster ? static_cast<int>(tiling.segments) : 1);

    const int64_t packSize = kPackBytes / sizeOf(rows.dtype);
    const auto keepsAlignment = [&](Role role) { return nvidia::keepsAlignment(rows.loop, role, packSize); };
    const RowParams sizes{.rows = rows.loop.count(),
                          .width = rows.width,
                          .firstVisible = rows.firstVisible,
                          .rowBlocks = static_cast<unsigned>(rowBlocks),
                          .segments = static_cast<unsigned>(tiling.segments),
                          .segmentLength = tiling.segmentLength,
                          .stagedPitch = tiling.stagedPitch,
                          .epsilon = rows.epsilon,
                          .rowsAhead = tiling.rowsAhead,
                          .aligned = std::ranges::all_of(std::array{kY, kX, kAddend, kSide}, keepsAlignment)};

    const auto kernelOf = [&](Stage stage) {
        return fmt::format(
            "reduce::normalizeRows<reduce::RowKind<{}, {}, {}, {}, {}>, reduce::{}Segment, reduce::Stage({}), {}>",
            formulaOf(rows.kind), nvidia::typeName(rows.dtype), nvidia::typeName(rows.weightDtype), tiling.threads,
            rows.roles, tiling.ragged ? "Ragged" : "Packed", static_cast<int>(stage), nest.capacity());
    };
    nvidia::ModuleSpec module{
        .file = "infiniop/reduce/cuda/rows.cuh", .kernels = {kernelOf(tiling.stage)}, .result = rows.dtype};
    if (tiling.stage != kMeasure) {
        return {.run = [=, kernel = device.load(module)[0]](const Args &args, Context context) {
            const RowParams params = bind(sizes, args, context);
            kernel.launch(shape, context.stream, &params, nest.data());
        }};
    }

    const Dtype wide = computeTypeOf(rows.dtype);
    module.kernels.push_back(
        fmt::format("reduce::mergeSegments<{}, {}>", formulaOf(rows.kind), nvidia::typeName(wide)));
    module.kernels.push_back(kernelOf(kApply));
    const nvidia::LaunchShape mergeShape(rows.loop.count(), kMergeThreads);
    const size_t partialBytes = wide == kF64 ? sizeof(Partial<double>) : sizeof(Partial<float>);
    return {rows.loop.count() * tiling.segments * partialBytes,
            [=, kernels = device.load(module)](const Args &args, Context context) {
                const RowParams params = bind(sizes, args, context);
                kernels[0].launch(shape, context.stream, &params, nest.data());
                kernels[1].launch(mergeShape, context.stream, &params);
                kernels[2].launch(shape, context.stream, &params, nest.data());
            }};
}

Plan<Args> columnsOnNvidia(const nvidia::Device &device, const Columns &problem) {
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
        device.load({.file = "infiniop/reduce/cuda/columns.cuh",
                     .kernels = {fmt::format("reduce::normalizeColumns<{}, {}, {}, {}>", formulaOf(problem.kind),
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
} // namespace infini::reduce

BACKEND(reduce, Rows, nvidia, rowsOnNvidia)
BACKEND(reduce, Columns, nvidia, columnsOnNvidia)
