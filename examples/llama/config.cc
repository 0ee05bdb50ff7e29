#include "examples/llama/config.h"

#include "examples/llama/quantised.h"
#include "examples/support/settings.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace example {
namespace {

using nlohmann::json;

// Llama 3.1 slows the low frequencies, keeps the high ones, and blends those between.
float stretched(float frequency, const Settings &rope, float originalContext) {
    const float turns = originalContext * frequency / (2 * std::numbers::pi_v<float>);
    const auto low = rope.get<float>("low_freq_factor");
    const auto high = rope.get<float>("high_freq_factor");
    rope.refuseIf(high <= low, "a high_freq_factor that does not exceed low_freq_factor");
    return std::lerp(frequency / rope.get<float>("factor"), frequency,
                     std::clamp((turns - low) / (high - low), 0.0F, 1.0F));
}

std::vector<float> frequenciesOf(const Settings &config, size_t headSize, size_t context) {
    // The older key replaces the newer one whole, its rope_theta included.
    const Settings rope = config.object(config.differs("rope_scaling") ? "rope_scaling" : "rope_parameters");
    rope.refuseIf(std::ranges::any_of(rope.all(), &json::is_object), "a RoPE for each type of layer");
    const auto type = rope.get("rope_type", rope.get<std::string>("type", "default"));
    // Dynamic scaling starts only beyond max_position_embeddings.
    const bool isPlain = type == "default" || type == "dynamic";
    rope.refuseIf(!isPlain && type != "linear" && type != "llama3", "the RoPE type " + type);
    (rope.has("partial_rotary_factor") ? rope : config).require("partial_rotary_factor", 1);
    const float theta = rope.get("rope_theta", config.get("rope_theta", 1e4F));
    const std::string original = "original_max_position_embeddings";
    const float originalContext = config.get(original, rope.get(original, static_cast<float>(context)));

    std::vector<float> frequencies;
    for (size_t i = 0; i < headSize; i += 2) {
        const float plain = 1 / std::pow(theta, static_cast<float>(i) / static_cast<float>(headSize));
        frequencies.push_back(type == "llama3" ? stretched(plain, rope, originalContext)
                                               : plain / (isPlain ? 1 : rope.get<float>("factor")));
    }
    return frequencies;
}

void requireOrdinaryLayers(const Settings &config) {
    const auto activation = config.get<std::string>("hidden_act", "silu");
    config.refuseIf(activation != "silu" && activation != "swish", "the activation " + activation);
    config.require("is_causal", true);
    for (const char *flag : {"mlp_bias", "use_sliding_window"}) config.refuseIf(config.get(flag, false), flag);
    for (const std::string &type : config.get("layer_types", std::vector<std::string>()))
        config.refuseIf(type != "full_attention", type + " in layer_types");
}

Config parse(const Settings &config) {
    const auto type = config.get<std::string>("model_type", "");
    if (type != "llama" && type != "qwen2") config.refuseValue("model_type", "llama or qwen2");
    const bool isLlama = type == "llama";
    requireOrdinaryLayers(config);

    const size_t width = config.size("hidden_size");
    const size_t heads = config.size("num_attention_heads");
    const size_t headSize = config.size("head_dim", width / heads);
    config.refuseIf(headSize % 2 != 0, "an odd head size");
    std::string contextKey = "max_position_embeddings";
    const size_t positions = config.size(contextKey, isLlama ? 2048 : 32768);
    // The cache of transformers forgets the keys outside such a window, although the model has no mask for it.
    for (const char *window : {"sliding_window", "attention_chunk_size"}) {
        if (isLlama && config.size(window, positions) < config.size(contextKey, positions)) contextKey = window;
    }
    const bool biased = isLlama && config.get("attention_bias", false);
    return {.layers = config.size("num_hidden_layers"),
            .width = width,
            .inner = config.size("intermediate_size"),
            .vocabulary = config.size("vocab_size"),
            .heads = heads,
            .kvHeads = config.size("num_key_value_heads", heads),
            .headSize = headSize,
            .longestContext = config.size(contextKey, positions),
            .contextKey = contextKey,
            .epsilon = config.get("rms_norm_eps", 1e-6F),
            .qkvBias = biased || !isLlama,
            .outputBias = biased,
            .tiedEmbeddings = config.get("tie_word_embeddings", false),
            .weightFormat = weightFormatOf(config),
            .frequencies = frequenciesOf(config, headSize, positions)};
}

} // namespace

Config Config::read(const std::filesystem::path &folder) { return parse(modelSettingsIn(folder)); }

Config Config::named(const std::string &name) {
    static const json kShapes = json::parse(R"({
        "llama-3-8b": {"model_type": "llama", "num_hidden_layers": 32, "hidden_size": 4096, "intermediate_size": 14336,
                       "num_attention_heads": 32, "num_key_value_heads": 8, "vocab_size": 128256,
                       "max_position_embeddings": 8192},
        "smollm2-135m": {"model_type": "llama", "num_hidden_layers": 30, "hidden_size": 576, "intermediate_size": 1536,
                         "num_attention_heads": 9, "num_key_value_heads": 3, "vocab_size": 49152,
                         "max_position_embeddings": 8192, "tie_word_embeddings": true}})");
    if (!kShapes.contains(name))
        throw std::runtime_error("there is no shape " + name + "; need llama-3-8b or smollm2-135m");
    return parse({kShapes[name], name});
}

} // namespace example
