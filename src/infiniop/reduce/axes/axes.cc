#include "infiniop/reduce/axes/axes.h"

namespace infini::reduction {
namespace {

// Enough for any input of rank 9.
constexpr size_t kMostChoices = 128;

Axes parse(AxisList list, const Dims &shape) {
    REQUIRE(list.dim != nullptr || list.size == 0, kNullPointer, "dim is NULL, but dim_size is {}", list.size);
    REQUIRE(list.size <= shape.size(), kBadParam, "dim_size is {}, but the input is {}", list.size, shape);
    Axes axes = 0;
    for (const size_t axis : std::span(list.dim, list.size)) {
        REQUIRE(axis < shape.size(), kBadParam, "dim has the axis {}, but the input is {}", axis, shape);
        REQUIRE((axes >> axis & 1U) == 0, kBadParam, "dim has the axis {} twice", axis);
        axes |= Axes{1} << axis;
    }
    return axes;
}

// It makes no difference whether an extent of 1 is reduced.
Axes significant(Axes axes, const Dims &shape) {
    for (size_t d = 0; d < shape.size(); ++d) axes &= shape[d] == 1 ? ~(Axes{1} << d) : kEveryAxis;
    return axes;
}

bool isSubsequence(DimsView part, DimsView whole) {
    size_t matched = 0;
    for (const int64_t extent : whole) matched += matched < part.size() && part[matched] == extent ? 1 : 0;
    return matched == part.size();
}

// Adds the ways to leave `kept` of the axes from `axis` on, the earlier ones being settled as `reduced`.
// NOLINTNEXTLINE(misc-no-recursion): as deep as the rank
void findChoices(std::vector<Axes> &choices, const Dims &shape, size_t axis, DimsView kept, Axes reduced) {
    if (choices.size() == kMostChoices || !isSubsequence(kept, DimsView(shape).subspan(axis))) return;
    if (axis == shape.size()) {
        if (std::ranges::count(choices, significant(reduced, shape)) == 0)
            choices.push_back(significant(reduced, shape));
        return;
    }
    if (!kept.empty() && kept.front() == shape[axis]) findChoices(choices, shape, axis + 1, kept.subspan(1), reduced);
    findChoices(choices, shape, axis + 1, kept, reduced | Axes{1} << axis);
}

} // namespace

Plan<AxisArgs> planOverAxes(const Device &device, const Formula &formula, std::initializer_list<Named> outputs,
                            Named input, AxisList axes, bool keepdim) {
    const Dims &shape = input.tensor->shape;
    Reduction reduction{formula, {*input.tensor}, parse(axes, shape)};
    Dims kept;
    for (size_t d = 0; d < shape.size(); ++d) {
        const bool isReduced = (reduction.reduced >> d & 1U) != 0;
        if (!isReduced || keepdim) kept.push_back(isReduced ? 1 : shape[d]);
    }
    for (const Named &output : outputs) {
        requireShape(output, kept, input);
        reduction.outputs.push_back(*output.tensor);
    }

    std::vector<Axes> choices{significant(reduction.reduced, shape)};
    std::erase(kept, 1);
    if (!keepdim) findChoices(choices, shape, 0, kept, 0);
    std::vector<Plan<Args>> plans;
    size_t workspace = 0;
    for (const Axes choice : choices) {
        reduction.reduced = choice;
        workspace = std::max(workspace, plans.emplace_back(plan(device, reduction)).workspace);
    }

    const bool unbiased = formula.combiner.name == "Moments" && formula.combiner.as<Moments>().unbiased;
    return {workspace, [=, plans = std::move(plans)](const AxisArgs &args, Context context) {
                REQUIRE(args.unbiased == unbiased, kBadParam, "unbiased is {}, but desc was created with {}",
                        args.unbiased, unbiased);
                const Axes wanted = args.axes.dim != nullptr ? significant(parse(args.axes, shape), shape) : choices[0];
                const auto choice = std::ranges::find(choices, wanted);
                REQUIRE(choice != choices.end(), kBadParam,
                        "dim has axes of the input {} that desc is not planned for; create a descriptor for them",
                        shape);
                plans[choice - choices.begin()].run(args.data, context);
            }};
}

} // namespace infini::reduction
