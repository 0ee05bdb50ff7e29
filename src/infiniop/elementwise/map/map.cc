#include "infiniop/elementwise/map/map.h"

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

} // namespace infini::elementwise
