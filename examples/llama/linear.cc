#include "examples/llama/linear.h"

#include <bit>
#include <numeric>
#include <stdexcept>

namespace example {
namespace {

Matrix inF8(Program &program, const Tensor &weights, const Tensor &rows) {
    Shape ofScales = weights.shape();
    ofScales.back() = 1;
    const Tensor codes(INFINI_DTYPE_F8, rows.shape()), scales(INFINI_DTYPE_F32, {rows.shape()[0], 1});
    program.quantise({codes, scales}, rows);
    return {codes.reshaped(weights.shape()), scales.reshaped(ofScales)};
}

// Rounds each weight to the nearest of 16 steps, of which one is exactly the largest in its group.
Matrix inFourBits(Program &program, const Tensor &rows, size_t outputs) {
    const size_t n = rows.shape()[0], k = rows.shape()[1];
    if (k % 32 != 0) throw std::runtime_error("4-bit weights need layers of multiples of 32 inputs");
    const size_t group = std::gcd(k, std::min<size_t>(128, std::bit_floor(k / 2)));
    const Tensor scales(rows.dtype(), {n, k / group}), codes(INFINI_DTYPE_U8, {n, k});
    const Tensor words(INFINI_DTYPE_I32, {n, k / 8});
    program.evaluate("top = max(w); bottom = -max(-w); y = where(top > -bottom, top, bottom) / -8", scales.inParts(1),
                     {{"w", rows.inParts(group)}});
    program.evaluate("y = minimum(maximum(where(s == 0, 0, w / s) + 8.5, 0), 15)", codes.inParts(group),
                     {{"w", rows.inParts(group)}, {"s", scales.inParts(1)}});
    std::string text = "y = 0";
    std::vector<std::pair<std::string, Tensor>> fields;
    for (size_t i = 0; i < 8; ++i) {
        fields.emplace_back("q" + std::to_string(i), codes.inParts(8).sliced(2, i, 1));
        text += " + " + fields.back().first + " * " + std::to_string(1 << 4 * i);
    }
    program.evaluate(text, words.inParts(1), fields);
    std::vector<StoredWeights> matrices;
    for (size_t first = 0; first < n; first += outputs)
        matrices.push_back({words.sliced(0, first, outputs), scales.sliced(0, first, outputs)});
    return program.pack(matrices, "compressed-tensors", k);
}

} // namespace

Matrix quantised(const Device &device, const Tensor &weights, unsigned bits) {
    if (bits == 16) return {weights};
    const size_t inputs = weights.shape().back(), outputs = weights.shape().end()[-2];
    const Tensor rows = weights.reshaped({weights.elements() / inputs, inputs});
    Program program(device);
    Matrix result = bits == 8 ? inF8(program, weights, rows) : inFourBits(program, rows, outputs);
    program.run();
    return result;
}

void Linear::apply(Program &program, const Tensor &y, const Tensor &x, const std::optional<Tensor> &bias) const {
    size_t first = 0;
    for (const Matrix &part : parts_) {
        if (!part.layout) {
            program.gemm(y, x, part.values.permuted({1, 0}));
            if (bias) program.add(y, y, *bias);
            continue;
        }
        const size_t outputs = part.layout->out_features;
        program.packedLinear(y.sliced(1, first, outputs), x, part,
                             bias ? std::optional(bias->sliced(0, first, outputs)) : std::nullopt);
        first += outputs;
    }
}

size_t Linear::bytes() const {
    size_t total = 0;
    for (const Matrix &part : parts_) total += part.bytes();
    return total;
}

} // namespace example
