#include "infiniop/attention/nvidia/mla.h"

#include "infiniop/attention/cuda/mla_params.h"
#include "infiniop/devices/nvidia/tma_layout.h"

#include <numeric>

namespace infini::attention {
namespace {

struct MlaKernel {
    bool wgmma;
    std::string_view file, loader;
    bool hasGaps = false;
    std::optional<nvidia::TmaLayout> boxes = {};
    int keysPerBox = 0;
};

// The team that should take least time. Packed sequences differ in their rows, so theirs are small.
int mlaTeamFor(const Problem &p, int rowsPerTile, int multiprocessors) {
    constexpr double kUnshared = 1.4; // Blocks that share no keys wait for memory.
    const bool packed = p.queryStarts.isPresent();
    const int64_t tiles =
        ceilDiv(int64_t{packed ? std::max(p.queries / p.sequences, 1) : p.queries} * p.group, rowsPerTile);
    const auto timeOf = [&](int team) {
        const int splits = multiprocessors / team;
        return static_cast<double>(ceilDiv(tiles, team)) / splits * (team == 1 ? kUnshared : 1);
    };
    int best = 1;
    for (int team = 2; team <= std::min(packed && p.sequences > 1 ? 2 : 8, multiprocessors); ++team)
        best = timeOf(team) <= timeOf(best) ? team : best;
    return best;
}

Plan<Args> planMlaKernel(const nvidia::Device &device, Problem p, const MlaKernel &kind) {
    const MlaTiling &tiling = kind.wgmma ? kMlaWgmma : kMlaMma;
    const int64_t mostRows = int64_t{p.queries} * p.group;
    const int team = mlaTeamFor(p, tiling.rows, device.traits.multiprocessors);
    MlaSchedule sizes{.splits = std::min(device.traits.multiprocessors / team, MlaSchedule::kMostSplits),
                      .team = team,
                      .partialsEach =
                          static_cast<int>(ceilDiv(std::min<int64_t>(mostRows, tiling.rows), MlaPartial::kRows)),
                      .scale = p.scale};
    sizes.slack = 4 + sizes.partialsEach; // Both as measured on an H200
    sizes.mergeSteps = static_cast<float>(team * sizes.partialsEach) / 150;
    if (kind.hasGaps) p.scale = 1;
    const int64_t blocks = int64_t{sizes.splits} * team;
    const nvidia::LaunchShape shape(blocks, tiling.threads, tiling.sharedBytes);
    const nvidia::LaunchShape mergeShape(blocks, MlaSchedule::kMergeThreads);
    const char *type = nvidia::typeName(p.dtype);
    const unsigned variants = kernelVariantsOf(p);
    const std::vector<nvidia::Kernel> kernels =
        device.load({.file = kind.file,
                     .kernels = {fmt::format("attention::{}Mla<{}, {}, {}>", kind.wgmma ? "wgmma" : "mma", kind.loader,
                                             type, variants),
                                 fmt::format("attention::mergeMlaSplits<{}, {}>", type, variants & kOfEpilogue)},
                     .architectureSpecific = device.traits.wgmma});

    WorkspaceLayout layout;
    layout.reserve(2 * blocks, sizeof(MlaShare));
    const size_t partials = layout.reserve(2 * blocks * sizes.partialsEach, sizeof(MlaPartial));
    return {layout.size(), [=, gpu = device.context](const Args &args, Context context) {
                const Params params{p, args, areAligned(args)};
                const MlaTensorMap map{kind.boxes ? kind.boxes->mapAt(args.k, gpu) : TensorMap{}, kind.keysPerBox};
                MlaSchedule schedule = sizes;
                schedule.shares = static_cast<MlaShare *>(context.workspace);
                schedule.partials = static_cast<MlaPartial *>(context.from(partials).workspace);
                kernels[0].launch(shape, context.stream, &params, &schedule, &map);
                kernels[1].launch(mergeShape, context.stream, &params, &schedule);
            }};
}

bool mayBeMla(const Problem &p) {
    constexpr unsigned kTaken =
        kSoftcap | kTwoSidedAlibi | kBias | kMask | kTreeMask | kSinks | kLse | kKvScales | kScalesFirst;
    return p.headDim == kMlaHeadDim && p.valueDim == kMlaValueDim && p.kvHeads == 1 && isHalf(p.dtype) &&
           (p.pages == 1 || p.k.outer == p.v.outer) && (p.pageSize == 1 || p.k.token == p.v.token) &&
           (kernelVariantsOf(p) & ~kTaken) == 0 && p.headsInSlots == 0 && p.capacity > 0 && hasAlignedLayout(p);
}

MlaKernel pagedMlaKernel(const nvidia::Traits &traits, const Problem &p) {
    constexpr int kLeastBox = 32; // TMA takes longer over smaller ones than cp.async does.
    if (!traits.wgmma) return {false, "infiniop/attention/cuda/mla_mma.cuh", "attention::PagedLoader"};
    const int keysPerBox = p.tables.isPresent() ? std::gcd(p.pageSize, kMlaWgmma.keys) : kMlaWgmma.keys;
    const Tensor keys{p.dtype, {p.pages, 1, p.pageSize, kMlaHeadDim}, {p.k.outer, p.k.head, p.k.token, 1}};
    const auto boxes = keysPerBox >= kLeastBox ? nvidia::TmaLayout::of(keys, keysPerBox) : std::nullopt;
    return {.wgmma = true,
            .file = "infiniop/attention/cuda/mla_wgmma.cuh",
            .loader = boxes ? "attention::TmaLoader" : "attention::PagedLoader",
            .boxes = boxes,
            .keysPerBox = keysPerBox};
}

} // namespace

Plan<Args> withMla(const nvidia::Device &device, const Problem &problem, const Plan<Args> &general) {
    if (!mayBeMla(problem)) return general;
    return eitherPlan(planMlaKernel(device, problem, pagedMlaKernel(device.traits, problem)), general,
                      [](const Args &args) { return args.k == args.v && areAligned(args); });
}

Plan<Args> planMlaWithGaps(const nvidia::Device &device, const Problem &problem, std::string_view file,
                           std::string_view loader) {
    Plan<Args> general =
        planMlaKernel(device, problem, {.wgmma = false, .file = file, .loader = loader, .hasGaps = true});
    if (!device.traits.wgmma) return general;
    return eitherPlan(planMlaKernel(device, problem, {.wgmma = true, .file = file, .loader = loader, .hasGaps = true}),
                      general, areAligned);
}

} // namespace infini::attention
