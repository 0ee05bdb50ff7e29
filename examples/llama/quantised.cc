#include "examples/llama/quantised.h"

#include <utility>

namespace example {
namespace {

bool holdSame(const std::optional<Tensor> &a, const std::optional<Tensor> &b) {
    if (!a || !b) return !a && !b;
    const auto bytesOf = [](const Tensor &tensor) {
        std::string bytes(tensor.bytes(), '\0');
        check(infinirtMemcpy(bytes.data(), tensor.data(), bytes.size(), INFINIRT_MEMCPY_D2H));
        return bytes;
    };
    return a->dtype() == b->dtype() && bytesOf(*a) == bytesOf(*b);
}

// As a matrix with a row for each output, or for each word or block of them. One row that serves all is repeated.
Tensor byOutputs(const Tensor &tensor, size_t outputs, bool isTransposed) {
    if (isTransposed && tensor.shape().size() == 2) return tensor.permuted({1, 0});
    const size_t rows = tensor.shape().empty() ? 1 : std::max<size_t>(tensor.shape()[0], 1);
    const Tensor matrix = tensor.reshaped({rows, tensor.elements() / rows});
    return rows == 1 && tensor.dtype() != INFINI_DTYPE_I32 ? matrix.broadcast({outputs, matrix.shape()[1]}) : matrix;
}

std::optional<Tensor> concatenated(Program &program, std::span<const StoredLayer> layers, size_t which,
                                   bool isTransposed) {
    std::vector<Tensor> pieces;
    size_t height = 0, outputsPerRow = 0;
    for (const StoredLayer &layer : layers) {
        const std::optional<Tensor> &tensor = layer.tensors[which];
        if (!tensor || tensor->elements() == 0) return {};
        const Tensor &piece = pieces.emplace_back(byOutputs(*tensor, layer.outputs, isTransposed));
        if (height == 0) outputsPerRow = layer.outputs / piece.shape()[0];
        const bool isWhole = piece.shape()[0] * outputsPerRow == layer.outputs;
        // The shape of a block shorter than 128 could also be that of a partial one.
        const bool isPlain = outputsPerRow == 1 || outputsPerRow == 128 || piece.dtype() == INFINI_DTYPE_I32;
        if (!isWhole || !isPlain || piece.dtype() != pieces[0].dtype() || piece.shape()[1] != pieces[0].shape()[1])
            return {};
        height += piece.shape()[0];
    }
    const Tensor all(pieces[0].dtype(), {height, pieces[0].shape()[1]});
    size_t first = 0;
    for (const Tensor &piece : pieces)
        program.copy(all.sliced(0, std::exchange(first, first + piece.shape()[0]), piece.shape()[0]), piece);
    return isTransposed ? all.permuted({1, 0}) : all;
}

} // namespace

std::string weightFormatOf(const Settings &config) {
    if (!config.has("quantization_config")) return {};
    const Settings quantisation = config.object("quantization_config");
    std::string method = quantisation.get<std::string>("quant_method", "");
    auto variant = quantisation.get("checkpoint_format", quantisation.get("format", method));
    if (method == "gptq") {
        quantisation.refuseIf(variant != "gptq" && variant != "gptq_v2", "GPTQ's format " + variant);
        for (const char *key : {"rotation", "adapter"}) quantisation.require(key);
        return variant;
    }
    if (method == "awq") {
        const auto version = quantisation.get("version", quantisation.get<std::string>("format", "gemm"));
        quantisation.refuseIf(version != "gemm" && version != "GEMM", "AWQ's version " + version);
    } else if (method == "compressed-tensors") {
        quantisation.require("transform_config");
        quantisation.object("sparsity_config").require("format", "dense");
    } else if (method != "fp8") {
        quantisation.refuseValue("quant_method", "gptq, awq, fp8 or compressed-tensors");
    }
    return method;
}

std::optional<StoredLayer> loadLayer(const Checkpoint &checkpoint, const std::string &name, size_t outputs) {
    const auto load = [&](std::initializer_list<const char *> suffixes) -> std::optional<Tensor> {
        for (const char *suffix : suffixes) {
            if (checkpoint.has(name + suffix)) return checkpoint.loadAsStored(name + suffix);
        }
        return {};
    };
    const std::optional<Tensor> scales = load({".scales", ".weight_scale", ".weight_scale_inv"});
    if (!scales) return {};
    return StoredLayer{name,
                       outputs,
                       {load({".qweight", ".weight_packed", ".weight"}), scales,
                        load({".qzeros", ".weight_zero_point"}), load({".g_idx", ".weight_g_idx"}),
                        load({".weight_global_scale"})}};
}

std::optional<StoredLayer> joined(const Device &device, std::span<const StoredLayer> layers,
                                  const std::string &format) {
    constexpr size_t kByOutputs = 3; // The weight, the scales and the zeros.
    StoredLayer all = layers[0];
    if (layers.size() == 1) return all;
    for (const StoredLayer &layer : layers.subspan(1)) {
        all.outputs += layer.outputs;
        for (size_t i = 0; i < all.tensors.size(); ++i) {
            const bool mayDiffer = i < kByOutputs && all.tensors[i];
            if (!mayDiffer && !holdSame(all.tensors[i], layer.tensors[i])) return {};
        }
    }
    Program program(device);
    for (size_t i = 0; i < kByOutputs; ++i) {
        if (!all.tensors[i]) continue;
        all.tensors[i] = concatenated(program, layers, i, format.starts_with("gptq") || format == "awq");
        if (!all.tensors[i]) return {};
    }
    program.run();
    return all;
}

Matrix packed(const Device &device, std::span<const StoredLayer> layers, const std::string &format, size_t inputs) {
    std::vector<StoredWeights> matrices;
    for (const StoredLayer &layer : layers) matrices.push_back(layer.tensors);
    try {
        Program program(device);
        Matrix stack = program.pack(matrices, format, inputs);
        const int64_t outputs = stack.layout ? stack.layout->out_features : 0;
        if (std::cmp_not_equal(outputs, layers[0].outputs))
            throw std::runtime_error("it has " + std::to_string(outputs) + " outputs, but config.json implies " +
                                     std::to_string(layers[0].outputs));
        program.run();
        return stack;
    } catch (const std::runtime_error &error) {
        throw std::runtime_error(layers[0].name + ": " + error.what());
    }
}

} // namespace example
