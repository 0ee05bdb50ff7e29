#include "infiniop/attention/nvidia/mla.h"
#include "infiniop/attention/nvidia/plans.h"

#include "infiniop/attention/modifier.h"
#include "infiniop/elementwise/expr/cuda_function.h"

namespace infini::attention {

bool hasAlignedLayout(const Problem &p) {
    const auto isAligned = [&](Dtype dtype, const Strides &a, const Strides &b) {
        const long long all = p.headDim | p.valueDim | a.outer | a.head | a.token | b.outer | b.head | b.token;
        return all % (kPackBytes / sizeOf(dtype)) == 0;
    };
    return isAligned(p.dtype, p.out, p.q) && isAligned(p.cacheDtype(), p.k, p.v);
}

std::string modifierSourceOf(const Problem &p) {
    if (!p.has(kScoreModifier)) return {};
    std::vector<Dtype> dtypes{kF32, kI64, kI64, kI64, kI64};
    std::string arguments = "score, position, key, row.head, row.sequence";
    for (int64_t i = 0; i < p.modifier->parameters.shape[0]; ++i) {
        dtypes.push_back(kF32);
        arguments += fmt::format(", values[{} * with.parameterStride]", i);
    }
    return expr::cudaFunctionOf(p.modifier->tree, dtypes) + R"(namespace infini::attention {
INFINI_INLINE float modifiedScore(const Params &params, ModifiedRow row, float score, int position, int key) {
    const Variants &with = params.geometry.variants;
    const float *values =
        static_cast<const float *>(params.args.variant.modifierValues) + row.head * with.parameterHeadStride;
    return expr::evaluate()" +
           arguments + ");\n}\n}\n";
}

unsigned kernelVariantsOf(const Problem &p) {
    unsigned variants = p.variants.on;
    for (const unsigned group : {kWindow | kChunks, kSinks | kLse}) variants |= p.has(group) ? group : kPlain;
    if (p.has(kF8Cache)) variants |= kKvScales;
    if (isHalf(p.dtype) && (variants & kKvScales) == 0 && (p.hasSlopes || p.scale <= 0)) variants |= kScalesFirst;
    // Tensor cores cut their sums off, which shows in a result once there are this many keys.
    const int mostKeys = p.dtype == kF32 ? 0 : (p.dtype == kF16 ? 1 << 18 : 1 << 21);
    return variants | (p.capacity > mostKeys ? kCompensated : kPlain);
}

namespace {

// Tall tiles would leave most multiprocessors idle, and so few keys are not worth a second kernel to merge splits.
bool isShort(const Problem &p) {
    constexpr int kMostKeys = 512;
    constexpr double kMostWork = 1 << 26;
    const bool isDense = !(p.tables.isPresent() || p.lengths.isPresent() || p.queryStarts.isPresent());
    const double scores = 1.0 * p.sequences * p.kvHeads * p.group * p.queries * p.capacity;
    return isHalf(p.dtype) && isDense && p.capacity <= kMostKeys && scores * p.headDim <= kMostWork;
}

Plan<Args> planPrefill(const nvidia::Device &device, const Problem &problem) {
    constexpr int kTallRows = 128;
    if (isShort(problem)) return planMmaPrefill(device, problem, kRowsOfWarp);
    const std::optional<Plan<Args>> fast = planWgmmaPrefill(device, problem);
    if (!fast) return planMmaPrefill(device, problem, kTallRows);
    // Misaligned addresses are too rare for a kernel of their own, which would take as long again to compile.
    const Plan<Args> general =
        takesStreamK(problem) ? planDecode(device, problem) : planMmaPrefill(device, problem, kTallRows);
    return eitherPlan(*fast, general, areAligned);
}

Plan<Args> planNvidia(const nvidia::Device &device, const Problem &problem) {
    const int64_t rows = int64_t{problem.queries} * problem.group; // The most that a sequence can have.
    const bool areAlike = !problem.queryStarts.isPresent() || problem.sequences == 1;
    if (rows <= kRowsOfWarp || (areAlike && (problem.queries == 1 || rows <= kMostDecodedRows)))
        return planDecode(device, problem);

    Plan<Args> prefill = planPrefill(device, problem);
    if (!decodesFirst(device, problem)) return prefill;
    const Plan<Args> decode = planDecode(device, problem, true);
    return {std::max(decode.workspace, prefill.workspace), [=](const Args &args, Context context) {
                decode.run(args, context);
                prefill.run(args, context);
            }};
}

Plan<Args> planAnyOnNvidia(const nvidia::Device &device, const Problem &problem) {
    return withMla(device, problem, planNvidia(device, problem));
}

} // namespace
} // namespace infini::attention

BACKEND(attention, Problem, nvidia, planAnyOnNvidia)
