#pragma once

#include "examples/support/program.h"

namespace example {

// The weights of a linear layer, as they were loaded, in 4 bits, or packed from a quantised checkpoint.
class Linear {
public:
    // `weights` is [outputs, inputs]. With `quantises`, the outputs are a multiple of 64 and the inputs of 32.
    Linear(const Device &device, const Tensor &weights, bool quantises);
    // The outputs of each follow those of the one before.
    explicit Linear(std::vector<PackedWeights> stack) : stored_(stack.at(0).bytes), stack_(std::move(stack)) {}

    // y = x @ weights^T
    void apply(Program &program, const Tensor &y, const Tensor &x) const;
    // y += that, perhaps by way of a spare tensor like y.
    void addTo(Program &program, const Tensor &y, const Tensor &x, const Tensor &spare) const;

    bool isQuantised() const { return scales_ || !stack_.empty(); }
    const Tensor &stored() const { return stored_; }
    size_t bytes() const;

private:
    Tensor stored_;
    std::optional<Tensor> scales_;
    std::vector<PackedWeights> stack_;
};

} // namespace example
