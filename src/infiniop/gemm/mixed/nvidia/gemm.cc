#include "infiniop/gemm/mixed/nvidia/gemm.h"

#include "infiniop/devices/nvidia/nest.h"
#include "infiniop/gemm/mixed/nvidia/tiling.h"

namespace infini::mixed {
namespace {

constexpr std::string_view kRowsFile = "infiniop/gemm/mixed/cuda/rows.cuh";

// The kernel takes rows of whole aligned packs, in order; others are staged first. An x in F32 is staged as three terms
// in BF16, whose products are added up with the splits of K.
class MixedGemm {
public:
    MixedGemm(const nvidia::Device &device, const Problem &p, const Configuration &c)
        : terms_(p.xType == kF32 ? kTermsOfF32 : 1),
          alwaysStages_(terms_ > 1 || p.isOrdered || (p.width | p.xPitch) % 8 != 0),
          params_{.extents = p.extents,
                  .tiling = c.tiling,
                  .xPitch = p.xPitch,
                  .yPitch = p.yPitch,
                  .rows = static_cast<int>(p.rows),
                  .width = static_cast<int>(roundUp(p.isOrdered ? p.extents.sizeK : p.width, 8)),
                  .yType = realTypeOf(p.yType),
                  .biasType = realTypeOf(p.biasType),
                  .alpha = p.alpha},
          staging_{.xPitch = p.xPitch,
                   .packs = p.rows * (params_.width / 8),
                   .packsPerRow = nvidia::divisorOf(params_.width / 8),
                   .width = static_cast<int>(p.width)},
          summing_{.yPitch = p.yPitch,
                   .quads = p.rows * ceilDiv(p.extents.columns, 4),
                   .quadsPerRow = nvidia::divisorOf(ceilDiv(p.extents.columns, 4)),
                   .columns = p.extents.columns,
                   .splits = terms_ * c.tiling.splits,
                   .yType = params_.yType},
          shape_(std::min(c.tiling.tiles(), device.traits.multiprocessors), kProducerThreads + 32 * c.tiling.warps(),
                 c.sharedBytes()),
          stagingShape_(ceilDiv(staging_.packs, kRowThreads), kRowThreads),
          summingShape_(sums() ? ceilDiv(summing_.quads, kRowThreads) : 1, kRowThreads) {
        workspace_.reserve(terms_ * staging_.packs, kPackBytes);
        partials_ = workspace_.reserve(sums() ? summing_.splits * summing_.quads : 0, kPackBytes);
        gemm_ = device.load({.file = p.source.file,
                             .kernels = {fmt::format("mixed::gemm<{}, {}, {}, {}, {}>", p.source.name,
                                                     nvidia::typeName(operandTypeOf(p.xType)), c.rows, c.wgmma,
                                                     c.mostWarps)},
                             .architectureSpecific = c.wgmma})[0];
        stage_ = device.load(
            {.file = kRowsFile, .kernels = {terms_ > 1 ? "mixed::stageRows<float>" : "mixed::stageRows<U16>"}})[0];
        if (sums()) sum_ = device.load({.file = kRowsFile, .kernels = {"mixed::sumSplits"}})[0];
    }

    size_t workspace() const { return workspace_.size(); }

    void operator()(const Args &args, Context context) const {
        Params params = params_;
        params.weights = args.weights;
        params.x = args.x;
        params.bias = args.bias;
        params.y = args.y;
        if (alwaysStages_ || !isAligned(args.x, kPackBytes)) {
            Staging staging = staging_;
            staging.y = context.workspace;
            staging.x = args.x;
            staging.order = args.order;
            stage_.launch(stagingShape_, context.stream, &staging);
            params.x = staging.y;
            params.xPitch = params.width;
        }
        if (!sums()) return gemm_.launch(shape_, context.stream, &params);

        Summing summing = summing_;
        summing.y = args.y;
        params.y = context.from(partials_).workspace;
        summing.partials = static_cast<const float *>(params.y);
        params.yType = RealType::kF32;
        params.yPitch = 4 * summing.quadsPerRow.value;
        params.splitPitch = 4 * summing.quads;
        for (int term = 0; term < terms_; ++term) {
            gemm_.launch(shape_, context.stream, &params);
            params.x = advance(params.x, staging_.packs * kPackBytes);
            params.y = advance(params.y, params.tiling.splits * summing.quads * kPackBytes);
            params.bias = nullptr;
        }
        sum_.launch(summingShape_, context.stream, &summing);
    }

private:
    bool sums() const { return summing_.splits > 1; }

    int terms_;
    bool alwaysStages_;
    Params params_;
    Staging staging_;
    Summing summing_;
    nvidia::LaunchShape shape_, stagingShape_, summingShape_;
    WorkspaceLayout workspace_; // The staged rows come first.
    size_t partials_;
    nvidia::Kernel gemm_, stage_, sum_;
};

} // namespace

Plan<Args> plan(const nvidia::Device &device, const Problem &problem) {
    constexpr int64_t kMostRows = 1 << 30, kMostOutputs = int64_t{1} << 36; // Tiles are counted in 32 bits.
    REQUIRE(problem.rows <= kMostRows && problem.rows * roundUp(problem.extents.columns, kPanel) <= kMostOutputs,
            kBadShape, "there are {} rows of {} outputs; the limits are 2^30 rows and 2^36 outputs", problem.rows,
            problem.extents.columns);
    const MixedGemm gemm(device, problem, configurationFor(device.traits, problem));
    return {gemm.workspace(), gemm};
}

} // namespace infini::mixed
