#include "infiniop/reduce/norm/channels.h"

#include "infiniop/core/validate.h"
#include "infiniop/elementwise/expr/expr.h"
#include "infiniop/reduce/axes/reduction.h"

namespace infini::channelnorm {
namespace {

void requirePerChannel(const Tensor &x, std::initializer_list<Named> parameters) {
    for (const Named &parameter : parameters) {
        requireDtype(parameter, kFloats);
        requireShape(parameter, Dims{x.shape[1]}, NAMED(x));
    }
}

void requireOperands(const Operands &operands) {
    const auto &[y, x, weight, bias, epsilon] = operands;
    requireDtype(NAMED(x), kFloats);
    requireRank(NAMED(x), 2, kMaxRank - 1);
    requireAlike(NAMED(x), {NAMED(y)});
    requirePerChannel(x, {NAMED(weight), NAMED(bias)});
    REQUIRE(epsilon >= 0, kBadParam, "epsilon is {}; need 0 or more", epsilon);
}

// The statistics broadcast to [N or 1, G, C / G], which is `shape`.
void normalize(PlanBuilder<Args> &plan, const Operands &operands, const Dims &shape, const Expr &mean,
               const Expr &variance) {
    const Dtype wide = computeTypeOf(operands.x.dtype);
    const auto perChannel = [&](const void *const &pointer, const Tensor *tensor, int absent) {
        return tensor != nullptr ? Expr(plan.argument(pointer, *tensor).unflattened(0, {shape[1], shape[2]}))
                                 : Expr(absent);
    };
    const Buffer centre = plan.temporary(wide, shape);
    const Buffer scale = plan.temporary(wide, shape);
    const Buffer shift = plan.temporary(wide, shape);
    assign({centre, scale, shift},
           {mean, math::rsqrt(variance + operands.epsilon) * perChannel(plan.args.weight, operands.weight, 1),
            perChannel(plan.args.bias, operands.bias, 0)});

    Dims broadcast(operands.x.rank(), 1);
    broadcast[0] = shape[0];
    broadcast[1] = operands.x.shape[1];
    // The mean is not folded into the shift, where it would cancel the digits of x.
    assign(plan.argument(plan.args.y, operands.y),
           (plan.argument(plan.args.x, operands.x) - centre.reshaped(broadcast)) * scale.reshaped(broadcast) +
               shift.reshaped(broadcast));
}

} // namespace

Plan<Args> planGroupNorm(const Device &device, const Operands &operands, int64_t groups) {
    requireOperands(operands);
    const Tensor &x = operands.x;
    REQUIRE(groups > 0 && x.shape[1] % groups == 0, kBadParam, "groups is {}, but x of shape {} has {} channels",
            groups, x.shape, x.shape[1]);
    if (x.empty()) return {};

    PlanBuilder<Args> plan(device);
    const Dims shape{x.shape[0], groups, x.shape[1] / groups};
    const Buffer grouped = plan.argument(plan.args.x, x).unflattened(1, {groups, shape[2]});
    // With the channels last a group's runs are short. Then each channel is measured apart, and they are merged.
    const bool apart = x.strides[1] == 1 && product(DimsView(x.shape).subspan(2)) > shape[2];
    const Buffer variances = plan.temporary(computeTypeOf(x.dtype), {shape[0], groups, apart ? shape[2] : 1});
    const Buffer means = plan.temporaryLike(variances);
    plan.add(
        reduction::plan(device, {{reduction::Unchanged{}, reduction::Moments{.unbiased = false}},
                                 {grouped},
                                 reduction::kEveryAxis << (apart ? 3 : 2),
                                 {variances, means}}),
        [](const Args &args, void *first, void *second) {
            return reduction::Args{.output = first, .inputs = {args.x}, .secondOutput = second};
        },
        variances, means);
    const Expr mean = rowMean(means);
    normalize(plan, operands, shape, mean, rowMean(variances + (means - mean) * (means - mean)));
    return plan.finish();
}

Plan<Args> planBatchNorm(const Device &device, const Operands &operands, const Tensor &mean, const Tensor &variance) {
    requireOperands(operands);
    requirePerChannel(operands.x, {NAMED(mean), NAMED(variance)});
    if (operands.x.empty()) return {};
    PlanBuilder<Args> plan(device);
    normalize(plan, operands, {1, 1, operands.x.shape[1]}, plan.argument(plan.args.mean, mean),
              cast(plan.argument(plan.args.variance, variance), computeTypeOf(operands.x.dtype)));
    return plan.finish();
}

} // namespace infini::channelnorm
