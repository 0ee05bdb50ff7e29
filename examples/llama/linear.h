#pragma once

#include "examples/support/program.h"

namespace example {

// Weights of [outputs, inputs], or a stack of them, in 8 bits (F8) or 4. 16 leaves them as they are.
Matrix quantised(const Device &device, const Tensor &weights, unsigned bits);

class Linear {
public:
    // The outputs of each part follow those of the one before. Only packed weights have several.
    explicit Linear(std::vector<Matrix> parts) : parts_(std::move(parts)) {}

    // Whether ScaledGemm and RMSNormGemm should take these weights. Only a GPU's single row always gains by that; for
    // more rows, Gemm or PackedLinear and a further pass are faster.
    bool fuses(const Device &device, size_t rows) const {
        return parts_[0].scales || (parts_.size() == 1 && rows == 1 && device.type() == INFINI_DEVICE_NVIDIA);
    }
    const Matrix &whole() const { return parts_[0]; }
    // Whether so many rows had better be F8 too. Fewer are bound by reading the weights.
    bool wantsF8(size_t rows) const { return parts_[0].scales && rows > 32; }
    // y = x @ weights^T + bias, for weights that do not fuse.
    void apply(Program &program, const Tensor &y, const Tensor &x, const std::optional<Tensor> &bias) const;

    size_t bytes() const;

private:
    std::vector<Matrix> parts_;
};

} // namespace example
