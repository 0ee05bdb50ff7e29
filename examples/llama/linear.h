#pragma once

#include "examples/support/program.h"

namespace example {

// Weights of [outputs, inputs], or a stack of them, in 8 bits (F8) or 4. 16 leaves them as they are.
Matrix quantised(const Device &device, const Tensor &weights, unsigned bits);

class Linear {
public:
    // The outputs of each part follow those of the one before. Only packed weights have several.
    explicit Linear(std::vector<Matrix> parts) : parts_(std::move(parts)) {}

    // Whether apply() takes an activation and a residual; it always takes a bias. ScaledGemm would for plain weights
    // too, but Gemm and a further pass are faster.
    bool hasEpilogue() const { return parts_[0].scales.has_value(); }
    // Whether so many rows had better be F8 too. Fewer are bound by reading the weights.
    bool wantsF8(size_t rows) const { return parts_[0].scales && rows > 32; }
    // y = x @ weights^T, and then the epilogue.
    void apply(Program &program, const Tensor &y, const Matrix &x, const Epilogue &epilogue = {}) const;

    size_t bytes() const;

private:
    std::vector<Matrix> parts_;
};

} // namespace example
