#include "infiniop/devices/nvidia/tma_layout.h"
#include "infiniop/gemm/scaled/nvidia/plans.h"

namespace infini::scaled {
namespace {

// Whether a tile's gates have one scale in each step, and so have its other places.
bool suitsScaleTable(const Problem &p) {
    const bool staysInBlocks =
        !p.activation.isGated() || p.activation.isInterleaved || p.columns() % (kTilePlaces / 2) == 0;
    return stepsOf(p) <= kMostTableSteps && (!hasBlocks(p.weightScales) || (p.scaleHeight() > 1 && staysInBlocks));
}

Mainloop mainloopOf(const Problem &p) {
    if (p.weights.dtype != INFINI_DTYPE_F8)
        return p.rows != Rows::kAll && p.y.shape[0] > 224 * p.groups() ? Mainloop::kTall : Mainloop::kHalves;
    const bool hasManyRows = p.y.shape[0] > (hasBlockScales(p) ? 64 : 128) * p.groups();
    return p.x.dtype == INFINI_DTYPE_F8 && hasManyRows &&
                   (!hasBlockScales(p) || (hasBlocks(p.xScales) && suitsScaleTable(p)))
               ? Mainloop::kWide
               : Mainloop::kPromoted;
}

// With a gate, the box's own order of dimensions puts 8 gates and 8 up projections in turns. Its last dimension goes
// on through all matrices, each `groupsOfEight` after the other.
std::optional<nvidia::TmaLayout> weightLayoutOf(const Problem &p, int &groupsOfEight) {
    const Tensor &w = p.weights;
    if (!p.activation.isGated()) return nvidia::TmaLayout::of(w.permuted({Tensor::kNewAxis, 0, 1, 2}), kTilePlaces);
    const int64_t pitch = w.strides[1];
    const int64_t nextGate = p.activation.isInterleaved ? 2 * pitch : pitch;
    const int64_t itsUp = p.activation.isInterleaved ? pitch : p.columns() * pitch;
    if (pitch <= 0 || p.columns() % 8 != 0 || w.strides[0] < 0 || w.strides[0] % (8 * nextGate) != 0) return {};
    const int64_t apart = w.strides[0] / (8 * nextGate);
    const int64_t eights = (p.groups() - 1) * apart + p.columns() / 8;
    if (eights > 1 << 30) return {};
    groupsOfEight = static_cast<int>(apart);
    return nvidia::TmaLayout::of({w.dtype, {eights, 2, 8, p.sizeK()}, {8 * nextGate, itsUp, nextGate, 1}},
                                 {kTilePlaces / 16, 2, 8, kSwizzleBytes / sizeOf(w.dtype)}, true);
}

std::optional<Plan<Args>> planMainloop(const nvidia::Device &device, const Problem &p, Mainloop mainloop) {
    constexpr int kGroupBoxRows = 32, kEnoughStages = 6;
    const int xTiles = sizeOf(p.x.dtype) / sizeOf(p.weights.dtype);
    const int rowUnit = mainloop == Mainloop::kWide ? 64 : 16;
    gemm::Tiling tiling = tilingOf(p);
    tiling.schedule = gemm::scheduleOf(device, tiling,
                                       {.leastRows = p.rows == Rows::kAll ? rowUnit : std::max(rowUnit, kGroupBoxRows),
                                        .mostRows = mostRowsOf(mainloop),
                                        .rowUnit = rowUnit,
                                        .places = kTilePlaces,
                                        .steps = stepsOf(p),
                                        .weightBytes = kWeightStageBytes,
                                        .bytesPerRow = xTiles * kSwizzleBytes,
                                        .cyclesPerRow = 4.0 * xTiles,
                                        .pairs = !gathers(p.rows) && device.traits.largestCluster > 1});
    const gemm::Schedule &s = tiling.schedule;

    WgmmaParams sizes{.stageBytes = kWeightStageBytes + xTiles * s.tileRows * kSwizzleBytes,
                      .boxRows = p.rows == Rows::kAll ? s.tileRows / s.cluster : kGroupBoxRows,
                      .streamsWeights = p.y.shape[0] * (p.rows == Rows::kAll ? 4 : 5) <= 4 * p.groups() * s.tileRows,
                      .hasScaleTable = suitsScaleTable(p)};
    const int withScales = sizes.stageBytes + (hasBlocks(p.xScales) ? rowScaleBytesOf(s.tileRows) : 0);
    sizes.stages = std::min(
        (device.traits.sharedBytesPerBlock - controlBytesOf(mainloop) - kSwizzlePeriod) / withScales, kMostStages);
    // More in flight gains nothing, and whatever else a block reads has to wait behind it.
    if (p.rows == Rows::kAll) sizes.stages = std::min(sizes.stages, kEnoughStages);
    auto weights = weightLayoutOf(p, sizes.groupsOfEight);
    const auto x = nvidia::TmaLayout::of(p.x.permuted({Tensor::kNewAxis, Tensor::kNewAxis, 0, 1}), sizes.boxRows);
    if (!weights || !x) return {};
    if (mainloop == Mainloop::kTall && !sizes.streamsWeights) weights->fetchAhead();

    const nvidia::LaunchShape shape(gemm::blocksOf(device, tiling), kWgmmaThreads,
                                    sizes.stages * withScales + kSwizzlePeriod, s.cluster);
    const gemm::OutputForm form = gemm::formOf(tiling, p.x.dtype == INFINI_DTYPE_F8 ? kBF16 : p.x.dtype);
    // Boxes would reach into the next group's rows.
    const auto y = mainloop == Mainloop::kWide && form == gemm::OutputForm::kHalf && p.rows == Rows::kAll
                       ? nvidia::TmaLayout::of(p.y.permuted({Tensor::kNewAxis, Tensor::kNewAxis, 0, 1}), 16)
                       : std::nullopt;
    sizes.storesByTma = y.has_value();
    const nvidia::Kernel kernel =
        device.load({.file = "infiniop/gemm/scaled/cuda/wgmma.cuh",
                     .kernels = {fmt::format("scaled::wgmmaGemm<{}, scaled::Mainloop({}), {}, gemm::OutputForm({})>",
                                             operandTypesOf(p), static_cast<int>(mainloop), hasBlockScales(p),
                                             static_cast<int>(form))},
                     .result = gemm::precisionOf(tiling.output),
                     .architectureSpecific = true})[0];
    const gemm::SplitK splitK(device, tiling);
    // Groups differ, so blocks that take their tiles in turns would drift apart.
    const bool claims = p.rows != Rows::kAll && s.cluster > 1 && s.splits == 1 && s.steps > sizes.stages &&
                        s.items >= 2 * nvidia::kNominalMultiprocessors;
    const nvidia::Kernel clear =
        claims ? device.load({.file = "infiniop/gemm/cuda/scheduler.cuh", .kernels = {"gemm::clearCounter<U32>"}})[0]
               : nvidia::Kernel();
    const auto run = [=, gpu = device.context](const Args &args, Context context) {
        WgmmaParams ring = sizes;
        ring.x = x->mapAt(args.x, gpu);
        ring.weights = weights->mapAt(args.weights, gpu);
        if (y) ring.y = y->mapAt(args.y, gpu);
        if (claims) {
            ring.claimed = static_cast<unsigned *>(context.workspace);
            clear.launch({1, 1}, context.stream, &ring.claimed);
        }
        Params params = paramsAt(tiling, p, args);
        splitK.run(params.tiling, context, [&] { kernel.launch(shape, context.stream, &ring, &params); });
    };
    return Plan<Args>{claims ? sizeof(unsigned) : splitK.workspace(), run};
}

} // namespace

std::optional<Plan<Args>> planWgmma(const nvidia::Device &device, const Problem &p) {
    // The tensor cores' sums of F8 products have about 14 bits, which would show in F32.
    if (p.x.dtype == INFINI_DTYPE_F8 && (p.y.dtype == kF32 || gathers(p.rows))) return {};
    if (p.x.strides[0] >= 1 << 30) return {};
    const Mainloop mainloop = mainloopOf(p);
    if (mainloop != Mainloop::kWide || !hasBlocks(p.xScales)) return planMainloop(device, p, mainloop);

    // TMA loads each step's scales of x, from a copy in which they lie side by side.
    BuilderFor<Problem> plan(device);
    const int64_t rows = p.x.shape[0];
    const Buffer scales = plan.temporary(kF32, {p.xScales->shape[1], roundUp(rows, 4)}).slice(1, 0, rows).transposed();
    Problem transposed = p;
    transposed.xScales = scales;
    const std::optional<Plan<Args>> gemm = planMainloop(device, transposed, mainloop);
    if (!gemm) return {};
    const auto bind = [](Args args, const void *copy) {
        args.xScales = copy;
        return args;
    };
    plan.copy(scales, plan.argument(plan.args.xScales, *p.xScales));
    plan.add(*gemm, bind, scales);
    return plan.finish();
}

} // namespace infini::scaled
