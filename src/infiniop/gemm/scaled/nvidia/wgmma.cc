#include "infiniop/devices/nvidia/tma_layout.h"
#include "infiniop/gemm/scaled/nvidia/plans.h"

namespace infini::scaled {
namespace {

Mainloop mainloopOf(const Problem &p) {
    if (p.weights.dtype != INFINI_DTYPE_F8) return Mainloop::kHalves;
    // It reads one scale for a tile's gates, and one for its other places.
    const bool hasOneScale =
        !hasBlocks(p.weightScales) || (p.scaleHeight() > 1 && (!p.activation.isGated() || p.activation.isInterleaved ||
                                                               p.columns() % (kTilePlaces / 2) == 0));
    const bool hasManyRows = p.y.shape[0] > (hasBlockScales(p) ? 64 : 128) * p.groups();
    return p.x.dtype == INFINI_DTYPE_F8 && hasOneScale && hasManyRows ? Mainloop::kWide : Mainloop::kPromoted;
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

} // namespace

std::optional<Plan<Args>> planWgmma(const nvidia::Device &device, const Problem &p) {
    constexpr int kGroupBoxRows = 32;
    const bool hasF8Rows = p.x.dtype == INFINI_DTYPE_F8;
    // The tensor cores' sums of F8 products have about 14 bits, which would show in F32.
    if (hasF8Rows && (p.y.dtype == kF32 || gathers(p.rows))) return {};
    if (p.x.strides[0] >= 1 << 30) return {};

    const Mainloop mainloop = mainloopOf(p);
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
                      .streamsWeights = p.y.shape[0] <= s.tileRows * p.groups()};
    const int withScales = sizes.stageBytes + (hasBlockScales(p) ? 4 * (kTilePlaces + s.tileRows) : 0);
    sizes.stages = std::min(
        (device.traits.sharedBytesPerBlock - controlBytesOf(mainloop) - kSwizzlePeriod) / withScales, kMostStages);
    const auto weights = weightLayoutOf(p, sizes.groupsOfEight);
    const auto x = nvidia::TmaLayout::of(p.x.permuted({Tensor::kNewAxis, Tensor::kNewAxis, 0, 1}), sizes.boxRows);
    if (!weights || !x) return {};

    const nvidia::LaunchShape shape(gemm::blocksOf(device, tiling), kWgmmaThreads,
                                    sizes.stages * withScales + kSwizzlePeriod, s.cluster);
    const gemm::OutputForm form = gemm::formOf(tiling, hasF8Rows ? kBF16 : p.x.dtype);
    const nvidia::Kernel kernel =
        device.load({.file = "infiniop/gemm/scaled/cuda/wgmma.cuh",
                     .kernels = {fmt::format("scaled::wgmmaGemm<{}, scaled::Mainloop({}), {}, gemm::OutputForm({})>",
                                             operandTypesOf(p), static_cast<int>(mainloop), hasBlockScales(p),
                                             static_cast<int>(form))},
                     .result = gemm::precisionOf(tiling.output),
                     .architectureSpecific = true})[0];
    const gemm::SplitK splitK(device, tiling);
    return Plan<Args>{splitK.workspace(), [=, gpu = device.context](const Args &args, Context context) {
                          WgmmaParams ring = sizes;
                          ring.x = x->mapAt(args.x, gpu);
                          ring.weights = weights->mapAt(args.weights, gpu);
                          Params params = paramsAt(tiling, p, args);
                          splitK.run(params.tiling, context,
                                     [&] { kernel.launch(shape, context.stream, &ring, &params); });
                      }};
}

} // namespace infini::scaled
