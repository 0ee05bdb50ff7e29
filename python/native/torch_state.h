// The fewest and cheapest questions that tell an ordinary PyTorch tensor from one with state that DLPack drops.
// infiniop._arrays.Torch supplies them, and its check() looks closer where an answer is unusual.
#pragma once

#include "library.h"

namespace infini::python {

class TorchState {
public:
    explicit TorchState(nb::handle adapter);

    // Whether the thread may be tracing, faking or differentiating forwards.
    bool isInMode() const;
    // Whether a gradient is wanted, or a negation is pending.
    bool isFlagged(nb::handle tensor) const;
    // Whether an address is only a view's offset from a storage without memory.
    bool lacksMemory(nb::handle tensor, const void *data, int elementBytes) const;

    // So that autograd notices if it had saved the old values.
    void noteWritten(nb::handle tensor) const;

private:
    std::vector<std::pair<nb::object, nb::object>> modes_; // Functions, and what they usually return.
    nb::object requiresGrad_, isGradEnabled_, isNeg_, storageOffset_, incrementVersions_;
};

} // namespace infini::python
