#include "infiniop/gemm/dense/gemm.h"
#include "infiniop/devices/nvidia/slots.h"
#include "infiniop/gemm/dense/nvidia/plans.h"
#include "infiniop/gemm/scaled/nvidia/plans.h"

namespace infini::scaled {
namespace {

bool hasWholePacks(const Problem &p) {
    return (p.sizeK() | p.weights.strides[0] | p.weights.strides[1]) * sizeOf(p.weights.dtype) % kPackBytes == 0 &&
           p.x.strides[0] * sizeOf(p.x.dtype) % kPackBytes == 0;
}

bool suitsGemv(const Problem &p) {
    return p.rows == Rows::kChosen || (p.rows == Rows::kAll && p.y.shape[0] <= kGemvRows);
}

Plan<Args> planScaledGemv(const nvidia::Device &device, const Problem &p) {
    gemm::Tiling tiling = tilingOf(p);
    tiling.schedule.steps = stepsOf(p);
    const bool isChosen = p.rows == Rows::kChosen;
    const int rows = isChosen || p.y.shape[0] == 1 ? 1 : p.y.shape[0] <= 4 ? 4 : kGemvRows;
    const int64_t blocks = ceilDiv(tiling.columns.places(), kGemvPlaces) * (isChosen ? p.y.shape[0] : 1);
    const int64_t resident = int64_t{rows == 1 ? 24 : 16} * device.traits.multiprocessors;
    // Where the blocks are too few to fill the device, more warps split K.
    const int64_t turns = ceilDiv(stepsOf(p), kGemvLoads);
    const int64_t room = std::clamp<int64_t>(resident / blocks, 4, kMostGemvWarps);
    const int64_t warps = std::max<int64_t>(ceilDiv(turns, ceilDiv(turns, room)), ceilDiv(rows, 4));
    const nvidia::LaunchShape shape(blocks, static_cast<int>(32 * warps));
    const nvidia::Kernel kernel =
        device.load({.file = "infiniop/gemm/scaled/cuda/gemv.cuh",
                     .kernels = {fmt::format("scaled::gemv<{}, {}, {}>", operandTypesOf(p), rows, hasBlockScales(p))},
                     .result = gemm::precisionOf(tiling.output)})[0];
    return {.run = [=](const Args &args, Context context) {
        const Params params = paramsAt(tiling, p, args);
        kernel.launch(shape, context.stream, &params);
    }};
}

// A `standIn` serves only the runs with misaligned addresses, so it has the one smallest kernel.
Plan<Args> planMma(const nvidia::Device &device, const Problem &p, bool standIn) {
    constexpr int kFewRows = 32, kTermBytes = 2560;
    const bool hasFew = standIn || p.rows == Rows::kChosen || p.y.shape[0] <= kFewRows * p.groups();
    const int rows = hasFew ? kFewRows : p.weights.dtype == INFINI_DTYPE_F8 ? 64 : 128;
    const int bytesPerRow = sizeOf(p.x.dtype) / sizeOf(p.weights.dtype) * kSwizzleBytes;
    gemm::Tiling tiling = tilingOf(p);
    tiling.schedule = gemm::scheduleOf(device, tiling,
                                       {.leastRows = rows,
                                        .mostRows = rows,
                                        .rowUnit = kFewRows,
                                        .places = kTilePlaces,
                                        .steps = stepsOf(p),
                                        .weightBytes = kWeightStageBytes,
                                        .bytesPerRow = bytesPerRow,
                                        .cyclesPerRow = 20.0 / sizeOf(p.weights.dtype),
                                        .splits = !standIn});
    const int stageBytes = kWeightStageBytes + rows * bytesPerRow + (hasBlocks(p.xScales) ? 4 * rows : 0);
    const int available = device.traits.sharedBytesPerBlock - kTermBytes;
    const int stages = std::min(available / stageBytes, 3);
    const int resident = std::clamp(available / (stages * stageBytes + kTermBytes), 1, 2);
    const nvidia::LaunchShape shape(gemm::blocksOf(device, tiling, resident), kMmaThreads,
                                    int64_t{stages} * stageBytes);
    const nvidia::Kernel kernel =
        device.load({.file = "infiniop/gemm/scaled/cuda/mma.cuh",
                     .kernels = {fmt::format("scaled::mmaGemm<{}, {}, {}, {}>", operandTypesOf(p), rows,
                                             hasBlockScales(p), stages)},
                     .result = gemm::precisionOf(tiling.output)})[0];
    const gemm::SplitK splitK(device, tiling);
    return {splitK.workspace(), [=](const Args &args, Context context) {
                Params params = paramsAt(tiling, p, args);
                splitK.run(params.tiling, context, [&] { kernel.launch(shape, context.stream, &params); });
            }};
}

Plan<Args> planPlain(const nvidia::Device &device, const Problem &p) {
    if (!hasWholePacks(p) || !(suitsGemv(p) || device.traits.wgmma)) return planMma(device, p, false);
    const std::optional<Plan<Args>> aligned = suitsGemv(p) ? planScaledGemv(device, p) : planWgmma(device, p);
    if (!aligned) return planMma(device, p, false);
    return {aligned->workspace, [anyY = suitsGemv(p), fast = aligned->run,
                                 slow = planMma(device, p, true).run](const Args &args, Context context) {
                const bool suits =
                    nvidia::startPacks(args.x, args.weights) && (anyY || nvidia::startPacks(args.y, args.residual));
                (suits ? fast : slow)(args, context);
            }};
}

// Two warps cannot gather tall tiles as fast as the tensor cores multiply them, and TMA can multicast a sorted copy.
Plan<Args> planWithSortedRows(const nvidia::Device &device, const Problem &p) {
    BuilderFor<Problem> plan(device);
    const Buffer sorted = plan.temporary(p.x.dtype, {p.y.shape[0], roundUp(p.sizeK(), kPackBytes / 2)});
    const nvidia::LaunchShape shape(ceilDiv(p.y.shape[0], gemm::kSortingThreads / 32), gemm::kSortingThreads);
    const nvidia::Kernel kernel =
        device.load({.file = "infiniop/gemm/cuda/gather.cuh", .kernels = {"gemm::sortRows<U16>"}})[0];
    const auto sort = [=, tiling = tilingOf(p)](const Args &args, Context context) {
        const gemm::RowGroups rows = tilingAt(tiling, p, args).rows;
        const auto width = static_cast<int>(p.sizeK());
        kernel.launch(shape, context.stream, &rows, &args.y, &args.x, p.x.strides.data(), &width);
    };
    const auto bindSort = [](Args args, void *copy) {
        args.y = copy;
        return args;
    };
    const auto bindGemm = [](Args args, const void *copy) {
        args.x = copy;
        return args;
    };
    Problem inOrder = p;
    inOrder.x = sorted.slice(1, 0, p.sizeK());
    inOrder.rows = Rows::kSorted;
    inOrder.fanOut = 1;
    plan.add(Plan<Args>{.run = sort}, bindSort, sorted);
    plan.add(planOn(device, inOrder), bindGemm, sorted);
    return plan.finish();
}

// With nothing to fuse but a residual or a bias, cuBLASLt starts sooner, and has more shapes of tile.
bool suitsDenseGemm(const Problem &p) {
    const auto hasDenseRows = [](const Tensor &x) {
        return x.strides.back() == 1 && x.strides[x.rank() - 2] >= x.shape.back();
    };
    if (p.bias && (p.residual || p.bias->dtype != p.y.dtype || p.bias->strides[1] != 1 || !hasWholePacks(p) ||
                   p.columns() % 8 != 0 || !hasDenseRows(p.y) || !hasDenseRows(p.x) || !hasDenseRows(p.weights)))
        return false;
    return p.rows == Rows::kAll && !suitsGemv(p) && isHalf(p.y.dtype) && p.x.dtype == p.y.dtype &&
           p.weights.dtype == p.y.dtype && p.activation.kind == Activation::kNone && gemm::canWrite(p.y);
}

Plan<Args> planDenseGemm(const nvidia::Device &device, const Problem &p) {
    BuilderFor<Problem> plan(device);
    if (p.bias) {
        const gemm::Problem product{p.y.dtype,
                                    1,
                                    p.y.shape[0],
                                    p.columns(),
                                    p.sizeK(),
                                    {true, p.y.strides[0], 0},
                                    {true, p.x.strides[0], 0},
                                    {false, p.weights.strides[1], 0}};
        plan.add(gemm::planCublasLtWithBias(device, product), [](const Args &args) {
            return gemm::BiasedArgs{{args.y, args.x, args.weights, 1, 0}, args.bias};
        });
        return plan.finish();
    }
    const Buffer matrix = plan.argument(plan.args.weights, p.weights).select(0, 0).transposed();
    if (p.residual) plan.copy(plan.argument(plan.args.y, p.y), plan.argument(plan.args.residual, *p.residual));
    plan.add(gemm::plan(device, p.y, p.x, matrix), [beta = p.residual ? 1.0F : 0.0F](const Args &args) {
        return gemm::Args{args.y, args.x, args.weights, 1, beta};
    });
    return plan.finish();
}

Plan<Args> planNvidiaScaled(const nvidia::Device &device, const Problem &p) {
    constexpr int64_t kMostGatheredRows = 48, kLongestSide = 1 << 29;
    if (std::optional<Plan<Args>> gemv = planOneRow(device, p)) return *std::move(gemv);
    if (p.packed || p.isMxfp4()) return planQuantised(device, p);
    if (p.x.dtype == kF32 || std::max(p.sizeK(), p.columns()) > kLongestSide) return planDecomposed(device, p);
    if (suitsDenseGemm(p)) return planDenseGemm(device, p);
    const bool hasTallTiles = device.traits.wgmma && p.y.shape[0] > kMostGatheredRows * p.groups();
    if (gathers(p.rows) && isHalf(p.x.dtype) && hasTallTiles && p.lines() >= 4 * kTilePlaces)
        return planWithSortedRows(device, p);
    return planPlain(device, p);
}

} // namespace
} // namespace infini::scaled

BACKEND(scaled, Problem, nvidia, planNvidiaScaled)
