#include "infiniop/composite/conv/nvidia/cudnn.h"
#include "infiniop/composite/conv/nvidia/depthwise.h"
#include "infiniop/devices/nvidia/cuda/divisor.h"
#include "infiniop/devices/nvidia/slots.h"

namespace infini::conv {
namespace {

constexpr int64_t kMostGroupsApart = 8;

// It is the slower for transposed convolutions in F32, and for many groups of one channel.
bool offersToCudnn(const Convolution &p) {
    if (p.transposed) return allowsVendor() && !p.x.empty() && isHalf(p.y.dtype);
    return suitsVendor(p) && (p.groups <= kMostGroupsApart || p.w.shape[1] > 1) &&
           std::ranges::equal(paddingAfter(p), p.windows, {}, {}, &gathering::Sliding::padding);
}

// A few large groups are each a problem for cuDNN.
Plan<Args> planEachGroup(const Device &device, const Convolution &p) {
    PlanBuilder<Args> plan(device);
    plan.repeat(p.groups, [&](const Slice &group) {
        const auto share = [&](const Buffer &whole, int dim) {
            return whole.unflattened(dim, {p.groups, whole.extent(dim) / p.groups}).select(dim, group);
        };
        const Buffer y = share(plan.argument(plan.args.y, p.y), 1);
        const Buffer x = share(plan.argument(plan.args.x, p.x), 1);
        const Buffer w = share(plan.argument(plan.args.w, p.w), 0);
        const Buffer bias = p.bias ? share(plan.argument(plan.args.bias, *p.bias), 0) : Buffer{};
        const Convolution one{y, x, w, p.bias ? std::optional<Tensor>(bias) : std::nullopt, p.windows};
        plan.add(planOn(device, one), y, x, w, bias);
    });
    return plan.finish();
}

Plan<Args> planConvolution(const nvidia::Device &device, const Convolution &problem) {
    constexpr int64_t kIm2colBytes = 32 << 20; // So that the GEMM finds most of them in the second-level cache.
    if (std::optional<Plan<Args>> depthwise = planDepthwise(device, problem)) return std::move(*depthwise);
    const bool offers = offersToCudnn(problem);
    if (offers && !problem.transposed && problem.groups > 1 && problem.groups <= kMostGroupsApart)
        return planEachGroup(device, problem);
    Plan<Args> ours = planDecomposed(device, problem, kIm2colBytes);
    const auto theirs = offers ? planCudnn(device, problem) : std::nullopt;
    if (!theirs) return ours;
    return {std::max(ours.workspace, theirs->workspace), [=](const Args &args, Context context) {
                const bool aligned = nvidia::startPacks(args.y, args.x, args.w);
                (aligned ? *theirs : ours).run(args, context);
            }};
}

} // namespace
} // namespace infini::conv

BACKEND(conv, Convolution, nvidia, planConvolution)
