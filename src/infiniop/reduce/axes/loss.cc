#include "infiniop/reduce/axes/loss.h"

#include "infiniop/core/builder.h"

namespace infini::reduction {
namespace {

void requireOutput(Named output, const Tensor &input, DimsView losses, int reduction) {
    REQUIRE(reduction >= INFINIOP_REDUCTION_NONE && reduction <= INFINIOP_REDUCTION_SUM, kBadParam,
            "reduction is {}; need 0 (none), 1 (mean) or 2 (sum)", reduction);
    requireSameDtype(NAMED(input), {output});
    reduction == INFINIOP_REDUCTION_NONE ? requireShape(output, losses, NAMED(input)) : requireOneElement(output);
}

} // namespace

Plan<Args> planSampleLoss(const Device &device, Reduction losses, Named output, int reduction) {
    const Tensor &input = losses.inputs.front();
    Dims samples;
    for (int d = 0; d < input.rank(); ++d) {
        if ((losses.reduced >> d & 1U) == 0) samples.push_back(input.shape[d]);
    }
    requireOutput(output, input, samples, reduction);
    if (reduction == INFINIOP_REDUCTION_NONE) {
        losses.outputs = {*output.tensor};
        return plan(device, losses);
    }

    PlanBuilder<Args> steps(device);
    const Buffer unrounded = steps.temporary(computeTypeOf(input.dtype), samples);
    losses.outputs = {unrounded};
    steps.add(
        plan(device, losses),
        [](Args args, void *each) {
            args.output = each;
            return args;
        },
        unrounded);
    steps.add(
        plan(device, {totalOf(Unchanged{}, reduction), losses.outputs, kEveryAxis, {*output.tensor}}),
        [](const Args &args, const void *each) {
            return Args{args.output, {each}};
        },
        unrounded);
    return steps.finish();
}

Plan<Args> planTermLoss(const Device &device, const Formula &total, Named output, std::vector<Tensor> inputs,
                        int reduction) {
    requireOutput(output, inputs.front(), inputs.front().shape, reduction);
    const Axes reduced = reduction == INFINIOP_REDUCTION_NONE ? 0 : kEveryAxis;
    return plan(device, {total, std::move(inputs), reduced, {*output.tensor}});
}

Plan<Args> planElementwiseLoss(const Device &device, const Formula &total, std::string_view folder,
                               const elementwise::Formula &term, Named output, std::initializer_list<Named> inputs,
                               int reduction) {
    const Named first = *inputs.begin();
    requireDtype(first, kFloats);
    requireAlike(first, inputs);
    std::vector<Tensor> copies;
    std::vector<const Tensor *> tensors{output.tensor};
    for (const Named &input : inputs) {
        copies.push_back(*input.tensor);
        tensors.push_back(input.tensor);
    }
    if (reduction != INFINIOP_REDUCTION_NONE) return planTermLoss(device, total, output, std::move(copies), reduction);

    requireAlike(first, {output});
    const auto map = elementwise::planMap(device, folder, tensors, term);
    return {map.workspace, [map](const Args &args, Context context) {
                map.run({args.output, {args.inputs[0], args.inputs[1], args.inputs[2]}}, context);
            }};
}

} // namespace infini::reduction
