#include "examples/llama/linear.h"

#include <bit>
#include <numeric>
#include <stdexcept>

namespace example {

// Rounds each weight to the nearest of 16 steps, of which one is exactly the largest in its group.
Linear::Linear(const Device &device, const Tensor &weights, bool quantises) : stored_(weights) {
    if (!quantises) return;
    const size_t n = weights.shape()[0], k = weights.shape()[1];
    if (n % 64 != 0 || k % 32 != 0 || k < 64 || weights.dtype() == INFINI_DTYPE_F32)
        throw std::runtime_error(
            "4-bit weights need F16 or BF16, and layers of multiples of 64 outputs and 32 inputs, from 64 on");
    const size_t group = std::gcd(k, std::min<size_t>(128, std::bit_floor(k / 2)));
    const Tensor scales(weights.dtype(), {k / group, n});
    const Tensor ofGroups = scales.inParts(1).permuted({1, 0, 2});
    const Tensor codes(INFINI_DTYPE_U8, {n, k});
    const Tensor words(INFINI_DTYPE_I32, {k / 8, n});
    stored_ = Tensor(INFINI_DTYPE_I32, {k / 16, 2 * n});
    scales_ = Tensor(weights.dtype(), scales.shape());

    Program program(device);
    program.evaluate("top = max(w); bottom = -max(-w); y = where(top > -bottom, top, bottom) / -8", ofGroups,
                     {{"w", weights.inParts(group)}});
    program.evaluate("y = minimum(maximum(where(s == 0, 0, w / s) + 8.5, 0), 15)", codes.inParts(group),
                     {{"w", weights.inParts(group)}, {"s", ofGroups}});
    std::string text = "y = 0";
    std::vector<std::pair<std::string, Tensor>> fields;
    for (size_t i = 0; i < 8; ++i) {
        fields.emplace_back("q" + std::to_string(i), codes.inParts(8).sliced(2, i, 1));
        text += " + " + fields.back().first + " * " + std::to_string(1 << 4 * i);
    }
    program.evaluate(text, words.inParts(1).permuted({1, 0, 2}), fields);
    program.repack(stored_, words);
    program.copy(scales_->reshaped({k / group * n / 64, 8, 8}),
                 scales.reshaped({k / group * n / 64, 8, 8}).permuted({0, 2, 1}));
    program.run();
}

void Linear::apply(Program &program, const Tensor &y, const Tensor &x) const {
    if (!isQuantised()) return program.gemm(y, x, stored_.permuted({1, 0}));
    if (scales_) return program.marlinGemm(y, x, stored_, *scales_);
    size_t first = 0;
    for (const PackedWeights &weights : stack_) {
        program.packedLinear(y.sliced(1, first, weights.layout.out_features), x, weights);
        first += weights.layout.out_features;
    }
}

void Linear::addTo(Program &program, const Tensor &y, const Tensor &x, const Tensor &spare) const {
    if (!isQuantised()) return program.gemm(y, x, stored_.permuted({1, 0}), 1, 1);
    apply(program, spare, x);
    program.add(y, y, spare);
}

size_t Linear::bytes() const {
    size_t total = stack_.empty() ? stored_.bytes() + (scales_ ? scales_->bytes() : 0) : 0;
    for (const PackedWeights &weights : stack_) total += weights.bytes.bytes();
    return total;
}

} // namespace example
