#include "examples/llama/weights.h"

#include "examples/support/program.h"
#include "examples/support/safetensors.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

namespace example {

WeightSource checkpointIn(const Device &device, const std::filesystem::path &folder, Config &config) {
    const Checkpoint checkpoint(folder, "model.");
    // In a model that also sees images, the language model's names have a prefix.
    std::string before, base = "model.";
    if (checkpoint.has("language_model.model.norm.weight")) before = "language_model.";
    if (checkpoint.has("model.language_model.norm.weight")) base = "model.language_model.";
    const auto storedName = [=](const std::string &name) {
        return before + (name.starts_with("model.") ? base + name.substr(name.find('.') + 1) : name);
    };
    const std::string embeddings = storedName("model.embed_tokens.weight"), head = storedName("lm_head.weight");
    if (checkpoint.has(embeddings) && checkpoint.has(head)) config.tiedEmbeddings = false;
    const bool isHeadBoth = config.tiedEmbeddings && checkpoint.has(head);
    const auto fill = [=, &device](const std::string &name, const Tensor &target) {
        const Tensor stored = checkpoint.load(isHeadBoth && storedName(name) == embeddings ? head : storedName(name));
        if (stored.shape() != target.shape()) {
            throw std::runtime_error(name + " is " + nlohmann::json(stored.shape()).dump() +
                                     ", but config.json implies " + nlohmann::json(target.shape()).dump());
        }
        Program program(device);
        program.convert(target, stored);
        program.run();
    };
    if (config.weightFormat.empty()) return {fill};
    return {fill,
            [=](const std::string &name, size_t outputs) { return loadLayer(checkpoint, storedName(name), outputs); }};
}

WeightSource randomWeights(infiniDtype_t dtype) {
    // Drawing billions of numbers would take minutes, so one sample is repeated. Its odd length makes all rows differ.
    std::vector<float> values((1 << 22) + 1);
    std::mt19937 engine;
    std::ranges::generate(values,
                          [&, normal = std::normal_distribution<float>(0, 0.02F)]() mutable { return normal(engine); });
    return {[sample = Tensor::fromFloats(dtype, {values.size()}, values)](const std::string &, const Tensor &target) {
        for (size_t at = 0; at < target.bytes(); at += sample.bytes()) {
            check(infinirtMemcpy(static_cast<char *>(target.data()) + at, sample.data(),
                                 std::min(sample.bytes(), target.bytes() - at), INFINIRT_MEMCPY_D2D));
        }
    }};
}

Weights Weights::load(const Device &device, const Config &c, const Share &share, infiniDtype_t dtype, unsigned bits,
                      const WeightSource &source) {
    // Fills the target with those ranges of a weight.
    const auto read = [&](const std::string &name, const Tensor &target, const std::vector<Range> &ranges) {
        Shape shape;
        for (const Range &range : ranges) shape.push_back(range.whole);
        if (shape == target.shape()) return source.fill(name, target);
        Tensor part(dtype, shape);
        source.fill(name, part);
        for (size_t d = 0; d < ranges.size(); ++d) part = part.sliced(d, ranges[d].first, ranges[d].count);
        Program program(device);
        program.copy(target, part);
        program.run();
    };
    using Parts = std::vector<std::pair<std::string, Range>>; // Names, and rows.
    const auto stacked = [&](const Parts &parts, const char *suffix, std::optional<Range> columns) {
        size_t height = 0;
        for (const auto &part : parts) height += part.second.count;
        Tensor all(dtype, columns ? Shape{height, columns->count} : Shape{height});
        size_t first = 0;
        for (const auto &[name, rows] : parts) {
            read(name + suffix, all.sliced(0, std::exchange(first, first + rows.count), rows.count),
                 columns ? std::vector{rows, *columns} : std::vector{rows});
        }
        return all;
    };
    const Range width = Range::all(c.width);
    // Empty unless all are stored quantised.
    const auto stored = [&](const Parts &parts) {
        std::vector<StoredLayer> layers;
        for (const auto &[name, rows] : parts) {
            std::optional<StoredLayer> layer = source.quantised ? source.quantised(name, rows.whole) : std::nullopt;
            if (!layer) return std::vector<StoredLayer>();
            layers.push_back(*std::move(layer));
        }
        return layers;
    };
    const auto linear = [&](const Parts &parts, Range inputs) {
        std::vector<StoredLayer> layers = stored(parts);
        if (layers.empty()) return Linear({quantised(device, stacked(parts, ".weight", inputs), bits)});
        if (const auto one = joined(device, layers, c.weightFormat)) layers = {*one};
        std::vector<Matrix> matrices;
        matrices.reserve(layers.size());
        for (const StoredLayer &layer : layers)
            matrices.push_back(packed(device, {&layer, 1}, c.weightFormat, inputs.whole));
        return Linear(matrices);
    };
    const auto ofExperts = [&](const Parts &parts, Range inputs) {
        const std::vector<StoredLayer> layers = stored(parts);
        const size_t each = parts.size() / c.experts.count;
        if (layers.empty())
            return quantised(device, stacked(parts, ".weight", inputs).inGroups(each * parts[0].second.count), bits);
        std::vector<StoredLayer> experts;
        for (size_t first = 0; first < layers.size(); first += each) {
            const auto one = joined(device, std::span(layers).subspan(first, each), c.weightFormat);
            if (!one) throw std::runtime_error(layers[first].name + " is not quantised as its up_proj is");
            experts.push_back(*one);
        }
        return packed(device, experts, c.weightFormat, inputs.whole);
    };
    const auto bias = [&](const Parts &parts, bool present) {
        return present ? std::optional(stacked(parts, ".bias", {})) : std::nullopt;
    };
    const auto norm = [&](const std::string &name) {
        Tensor stored = stacked({{name, width}}, ".weight", {});
        if (!c.isGemma) return stored;
        Tensor factors(INFINI_DTYPE_F32, stored.shape());
        Program program(device);
        program.evaluate("y = 1 + w", factors, {{"w", stored}});
        program.run();
        return factors;
    };
    const auto headNorm = [&](const std::string &name) {
        return c.normalisesHeads ? std::optional(stacked({{name, Range::all(c.headSize)}}, ".weight", {}))
                                 : std::nullopt;
    };
    const auto gemmaNorm = [&](const std::string &name) {
        return c.isGemma ? std::optional(norm(name)) : std::nullopt;
    };
    const auto feedForward = [&](const std::string &mlp, bool hasExperts) -> std::variant<Dense, Experts> {
        if (!hasExperts) {
            return Dense{linear({{mlp + "gate_proj", share.inner}, {mlp + "up_proj", share.inner}}, width),
                         linear({{mlp + "down_proj", width}}, share.inner)};
        }
        Parts gateUp, down;
        for (size_t e = 0; e < c.experts.count; ++e) {
            const std::string expert = mlp + "experts." + std::to_string(e) + ".";
            gateUp.insert(gateUp.end(),
                          {{expert + "gate_proj", share.expertInner}, {expert + "up_proj", share.expertInner}});
            down.emplace_back(expert + "down_proj", width);
        }
        return Experts{stacked({{mlp + "gate", Range::all(c.experts.count)}}, ".weight", width),
                       ofExperts(gateUp, width), ofExperts(down, share.expertInner)};
    };
    const auto table = [&](const std::string &name) {
        return stacked({{name, Range::all(c.vocabulary)}}, ".weight", width);
    };

    const Tensor embeddings = table("model.embed_tokens");
    std::vector<Layer> layers;
    for (size_t i = 0; i < c.layers.size(); ++i) {
        const std::string layer = "model.layers." + std::to_string(i) + ".";
        const Parts qkv{{layer + "self_attn.q_proj", share.heads.times(c.headSize)},
                        {layer + "self_attn.k_proj", share.kvHeads.times(c.headSize)},
                        {layer + "self_attn.v_proj", share.kvHeads.times(c.headSize)}};
        const Parts output{{layer + "self_attn.o_proj", width}};
        layers.push_back(
            {.attentionNorm = norm(layer + "input_layernorm"),
             .qkv = linear(qkv, width),
             .output = linear(output, share.heads.times(c.headSize)),
             .qkvBias = bias(qkv, c.qkvBias),
             .outputBias = bias(output, c.outputBias),
             .queryNorm = headNorm(layer + "self_attn.q_norm"),
             .keyNorm = headNorm(layer + "self_attn.k_norm"),
             .feedForwardNorm = norm(layer + (c.isGemma ? "pre_feedforward_layernorm" : "post_attention_layernorm")),
             .feedForward = feedForward(layer + "mlp.", c.layers[i].hasExperts),
             .afterAttention = gemmaNorm(layer + "post_attention_layernorm"),
             .afterFeedForward = gemmaNorm(layer + "post_feedforward_layernorm")});
    }
    return {embeddings, layers, norm("model.norm"), c.tiedEmbeddings ? embeddings : table("lm_head")};
}

size_t Weights::bytesPerStep(const Config &config, size_t sequences) const {
    size_t bytes = head.bytes();
    for (const Layer &layer : layers) {
        bytes += layer.qkv.bytes() + layer.output.bytes();
        if (const auto *dense = std::get_if<Dense>(&layer.feedForward))
            bytes += dense->gateUp.bytes() + dense->down.bytes();
        if (const auto *experts = std::get_if<Experts>(&layer.feedForward)) {
            const auto count = static_cast<double>(config.experts.count);
            const double idle = std::pow(1 - static_cast<double>(config.experts.chosen) / count, sequences);
            const size_t all = experts->gateUp.bytes() + experts->down.bytes();
            bytes += experts->router.bytes() + std::llround(static_cast<double>(all) * (1 - idle));
        }
    }
    return bytes;
}

} // namespace example
