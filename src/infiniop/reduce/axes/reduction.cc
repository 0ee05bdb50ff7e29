#include "infiniop/reduce/axes/reduction.h"

#include <limits>

namespace infini::reduction {
namespace {

// Those of a tensor's dimensions that are among `axes` and not of extent 1.
Tensor restricted(const Tensor &tensor, Axes axes) {
    Tensor view{tensor.dtype};
    for (int d = 0; d < tensor.rank(); ++d) {
        if ((axes >> d & 1U) == 0 || tensor.shape[d] == 1) continue;
        view.shape.push_back(tensor.shape[d]);
        view.strides.push_back(tensor.strides[d]);
    }
    return view;
}

// An operand that is absent has no strides.
Space spaceOf(std::span<const Tensor> operands) {
    std::vector<DimsView> strides;
    for (const Tensor &operand : operands) strides.emplace_back(operand.strides);
    return {operands.front().shape, strides};
}

Dtype withoutBool(Dtype dtype) { return dtype == INFINI_DTYPE_BOOL ? INFINI_DTYPE_U8 : dtype; }

} // namespace

Space::Space(DimsView shape, std::span<const DimsView> strides)
    : count(product(shape)), all(count > 0 ? shape : DimsView(), strides), rows(all), row(rows.take(0)) {}

bool Problem::favoursColumns() const {
    const auto widest = [&](const Space &space) {
        int64_t stride = 0;
        for (int k = 0; k < inputs; ++k) stride = std::max(stride, std::abs(space.row.strides[k]));
        return stride;
    };
    return kept.count > 1 && widest(reduced) > std::max<int64_t>(widest(kept), 1);
}

Plan<Args> plan(const Device &device, const Reduction &reduction) {
    std::array<Tensor, kKeptOperands> kept{};
    std::array<Tensor, kMaxInputs> reduced{};
    for (size_t k = 0; k < reduction.inputs.size(); ++k) {
        kept[k] = restricted(reduction.inputs[k], ~reduction.reduced);
        reduced[k] = restricted(reduction.inputs[k], reduction.reduced);
    }
    if (kept[0].empty()) return {};
    for (size_t k = 0; k < reduction.outputs.size(); ++k)
        kept[kOutput + k] = restricted(reduction.outputs[k], kEveryAxis);
    if (reduction.target != nullptr) kept[kTarget] = restricted(*reduction.target, kEveryAxis);

    const Labels labels{.type = reduction.target != nullptr ? indexTypeOf(reduction.target->dtype) : IndexType{},
                        .classes = reduced[0].elements(),
                        .classStride = reduced[0].rank() > 0 ? reduced[0].strides[0] : 0,
                        .weightStride = reduction.weight != nullptr ? reduction.weight->strides[0] : 0,
                        .weighted = reduction.weight != nullptr,
                        .range = indexRange(device, "target", 0, reduced[0].elements() - 1, reduction.ignoredTargets)};
    REQUIRE(reduction.formula.labelled == Labelled::kNever || labels.classes <= std::numeric_limits<int32_t>::max(),
            kBadShape, "the input is {}; need fewer than 2^31 elements along its last axis", reduction.inputs[0].shape);
    return planOn(device, Problem{.formula = reduction.formula,
                                  .inputs = static_cast<int>(reduction.inputs.size()),
                                  .outputs = static_cast<int>(reduction.outputs.size()),
                                  .dtype = withoutBool(reduction.inputs[0].dtype),
                                  .outputDtype = withoutBool(reduction.outputs[0].dtype),
                                  .kept = spaceOf(kept),
                                  .reduced = spaceOf(reduced),
                                  .labels = labels});
}

Plan<Args> planScalar(const Device &device, const Formula &formula, Named output, std::initializer_list<Named> inputs) {
    const Named first = *inputs.begin();
    requireDtype(first, kFloats);
    requireAlike(first, inputs);
    requireSameDtype(first, {output});
    requireOneElement(output);
    Reduction reduction{formula, {}, kEveryAxis, {*output.tensor}};
    for (const Named &input : inputs) reduction.inputs.push_back(*input.tensor);
    return plan(device, reduction);
}

} // namespace infini::reduction
