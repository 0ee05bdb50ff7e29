#include "infiniop/attention/nvidia/mla.h"
#include "infiniop/attention/nvidia/plans.h"

namespace infini::attention {

bool hasAlignedLayout(const Problem &p) {
    long long all = p.headDim | p.valueDim;
    for (const Strides &strides : {p.out, p.q, p.k, p.v}) all |= strides.outer | strides.head | strides.token;
    return all % (kPackBytes / sizeOf(p.dtype)) == 0;
}

unsigned kernelVariantsOf(const Problem &p) {
    unsigned variants = p.variants.on;
    for (const unsigned group : {kWindow | kChunks, kSinks | kLse}) variants |= p.has(group) ? group : kPlain;
    // Tensor cores cut their sums off, which shows in a result once there are this many keys.
    const int mostKeys = p.dtype == kF32 ? 0 : (p.dtype == kF16 ? 1 << 18 : 1 << 21);
    return variants | (p.capacity > mostKeys ? kCompensated : kPlain);
}

namespace {

Plan<Args> planNvidia(const nvidia::Device &device, const Problem &problem) {
    constexpr int kMostDecodedRows = 64;
    if (problem.has(kScoreModifier | kF8Cache)) return planDecomposed(device, problem);
    if (!problem.queryStarts.isPresent() &&
        (problem.queries == 1 || problem.queries * problem.group <= kMostDecodedRows))
        return planDecode(device, problem);

    Plan<Args> general = planMmaPrefill(device, problem);
    const std::optional<Plan<Args>> fast = planWgmmaPrefill(device, problem);
    if (!fast) return general;
    return {fast->workspace, [general, fast = *fast](const Args &args, Context context) {
                (areAligned(args) ? fast : general).run(args, context);
            }};
}

Plan<Args> planAnyOnNvidia(const nvidia::Device &device, const Problem &problem) {
    return withMla(device, problem, planNvidia(device, problem));
}

} // namespace
} // namespace infini::attention

BACKEND(attention, Problem, nvidia, planAnyOnNvidia)
