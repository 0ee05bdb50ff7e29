#include "torch_state.h"

#include <algorithm>

namespace infini::python {

TorchState::TorchState(nb::handle adapter)
    : requiresGrad_(nb::steal(PyUnicode_InternFromString("requires_grad"))),
      isGradEnabled_(adapter.attr("is_grad_enabled")), isNeg_(adapter.attr("is_neg")),
      storageOffset_(adapter.attr("storage_offset")), incrementVersions_(adapter.attr("increment_versions")) {
    for (const nb::handle mode : adapter.attr("modes")) modes_.emplace_back(mode[0], mode[1]);
}

bool TorchState::isInMode() const {
    return std::ranges::any_of(modes_, [](const auto &mode) { return !mode.first().is(mode.second); });
}

bool TorchState::isFlagged(nb::handle tensor) const {
    return (tensor.attr(requiresGrad_).ptr() == Py_True && isGradEnabled_().ptr() == Py_True) ||
           isNeg_(tensor).ptr() == Py_True;
}

bool TorchState::lacksMemory(nb::handle tensor, const void *data, int elementBytes) const {
    constexpr uintptr_t kLargestOffset = uintptr_t{1} << 40; // Most real addresses are beyond it.
    const auto address = reinterpret_cast<uintptr_t>(data);
    return address < kLargestOffset && address == nb::cast<uintptr_t>(storageOffset_(tensor)) * elementBytes;
}

void TorchState::noteWritten(nb::handle tensor) const { incrementVersions_(nb::make_tuple(tensor)); }

} // namespace infini::python
