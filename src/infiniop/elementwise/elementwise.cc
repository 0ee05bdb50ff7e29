#include "infiniop/elementwise/elementwise.h"

namespace infini::elementwise {

PlanFor<Map> plan(const Device &device, const Signature &signature, std::span<const Tensor *const> tensors,
                  const Formula &formula) {
    const auto operand = [&](size_t i) { return named(signature.operands[i].name, tensors[i]); };
    requireDtype(operand(0), formula.dtypes);
    for (size_t i = 1; i < tensors.size(); ++i) requireAlike(operand(0), {operand(i)});
    return planMap(device, signature.name, tensors, formula);
}

PlanFor<Map> planMap(const Device &device, std::string_view name, std::span<const Tensor *const> tensors,
                     const Formula &formula) {
    const Tensor &output = *tensors.front();
    std::array<DimsView, 1 + kMaxInputs> strides;
    for (size_t i = 0; i < tensors.size(); ++i) strides[i] = tensors[i]->strides;
    if (output.empty()) return {};
    return planOn(device, Map{name, output.dtype, Loop(output.shape, std::span(strides).first(tensors.size())),
                              formula.parameters});
}

Tensor broadcast(Named input, Named output) {
    const Dims &own = input.tensor->shape;
    const Dims &shape = output.tensor->shape;
    const auto fits = [](int64_t extent, int64_t wanted) { return extent == wanted || extent == 1; };
    REQUIRE(own.size() <= shape.size() && std::equal(own.rbegin(), own.rend(), shape.rbegin(), fits), kBadShape,
            "{} is {}, which does not broadcast to {} of shape {}", input.name, own, output.name, shape);
    Tensor view{input.tensor->dtype, shape, Dims(shape.size())};
    std::ranges::copy_backward(input.tensor->strides, view.strides.end());
    return view;
}

} // namespace infini::elementwise
