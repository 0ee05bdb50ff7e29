#include "examples/llama/weights.h"

#include "examples/support/program.h"
#include "examples/support/safetensors.h"

#include <algorithm>
#include <random>
#include <utility>

namespace example {

WeightSource checkpointIn(const Device &device, const std::filesystem::path &folder) {
    return [&device, checkpoint = std::make_shared<Checkpoint>(folder)](const std::string &name, const Tensor &target) {
        const Tensor stored = checkpoint->load(name);
        if (stored.shape() != target.shape()) {
            throw std::runtime_error(name + " is " + nlohmann::json(stored.shape()).dump() +
                                     ", but config.json implies " + nlohmann::json(target.shape()).dump());
        }
        Program program(device);
        program.convert(target, stored);
        program.run();
    };
}

WeightSource randomWeights(infiniDtype_t dtype) {
    // Drawing billions of numbers would take minutes, so one sample is repeated. Its odd length makes all rows differ.
    std::vector<float> values((1 << 22) + 1);
    std::mt19937 engine;
    std::ranges::generate(values,
                          [&, normal = std::normal_distribution<float>(0, 0.02F)]() mutable { return normal(engine); });
    return [sample = Tensor::fromFloats(dtype, {values.size()}, values)](const std::string &, const Tensor &target) {
        for (size_t at = 0; at < target.bytes(); at += sample.bytes()) {
            check(infinirtMemcpy(static_cast<char *>(target.data()) + at, sample.data(),
                                 std::min(sample.bytes(), target.bytes() - at), INFINIRT_MEMCPY_D2D));
        }
    };
}

Weights Weights::load(const Device &device, const Config &c, infiniDtype_t dtype, bool quantises,
                      const WeightSource &source) {
    using Parts = std::vector<std::pair<std::string, size_t>>; // Names, and numbers of rows.
    const auto stacked = [&](const Parts &parts, const char *suffix, Shape shape) {
        shape.insert(shape.begin(), 0);
        for (const auto &part : parts) shape[0] += part.second;
        Tensor all(dtype, shape);
        size_t first = 0;
        for (const auto &[name, rows] : parts)
            source(name + suffix, all.sliced(0, std::exchange(first, first + rows), rows));
        return all;
    };
    const auto matrix = [&](const Parts &parts, size_t inputs) { return stacked(parts, ".weight", {inputs}); };
    const auto linear = [&](const Parts &parts, size_t inputs) {
        return Linear(device, matrix(parts, inputs), quantises);
    };
    const auto bias = [&](const Parts &parts, bool present) {
        return present ? std::optional(stacked(parts, ".bias", {})) : std::nullopt;
    };
    const auto norm = [&](const std::string &name) { return stacked({{name, c.width}}, ".weight", {}); };

    const Tensor embeddings = matrix({{"model.embed_tokens", c.vocabulary}}, c.width);
    std::vector<Layer> layers;
    for (size_t i = 0; i < c.layers; ++i) {
        const std::string layer = "model.layers." + std::to_string(i) + ".";
        const Parts qkv{{layer + "self_attn.q_proj", c.heads * c.headSize},
                        {layer + "self_attn.k_proj", c.kvHeads * c.headSize},
                        {layer + "self_attn.v_proj", c.kvHeads * c.headSize}};
        const Parts output{{layer + "self_attn.o_proj", c.width}};
        layers.push_back(
            {.attentionNorm = norm(layer + "input_layernorm"),
             .qkv = linear(qkv, c.width),
             .output = linear(output, c.heads * c.headSize),
             .qkvBias = bias(qkv, c.qkvBias),
             .outputBias = bias(output, c.outputBias),
             .feedForwardNorm = norm(layer + "post_attention_layernorm"),
             .gateUp = linear({{layer + "mlp.gate_proj", c.inner}, {layer + "mlp.up_proj", c.inner}}, c.width),
             .down = linear({{layer + "mlp.down_proj", c.width}}, c.inner)});
    }
    return {embeddings, layers, norm("model.norm"),
            c.tiedEmbeddings ? embeddings : matrix({{"lm_head", c.vocabulary}}, c.width)};
}

size_t Weights::bytesPerToken() const {
    size_t bytes = head.bytes();
    for (const Layer &layer : layers)
        bytes += layer.qkv.bytes() + layer.output.bytes() + layer.gateUp.bytes() + layer.down.bytes();
    return bytes;
}

} // namespace example
