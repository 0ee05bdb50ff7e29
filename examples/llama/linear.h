#pragma once

#include "examples/support/program.h"

namespace example {

// The weights of a linear layer, as they were loaded or in 4 bits.
class Linear {
public:
    // `weights` is [outputs, inputs]. With `quantises`, the outputs are a multiple of 64 and the inputs of 32.
    Linear(const Device &device, const Tensor &weights, bool quantises);

    // y = x @ weights^T
    void apply(Program &program, const Tensor &y, const Tensor &x) const;
    // y += that, perhaps by way of a spare tensor like y.
    void addTo(Program &program, const Tensor &y, const Tensor &x, const Tensor &spare) const;

    bool isQuantised() const { return scales_.has_value(); }
    const Tensor &stored() const { return stored_; }
    size_t bytes() const { return stored_.bytes() + (scales_ ? scales_->bytes() : 0); }

private:
    Tensor stored_;
    std::optional<Tensor> scales_;
};

} // namespace example
