#include "examples/llama/config.h"

#include "examples/support/safetensors.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace example {
namespace {

using nlohmann::json;

// Configurations write null for a default, too.
bool has(const json &object, const char *key) { return object.contains(key) && !object[key].is_null(); }
template <class T> T valueOr(const json &object, const char *key, T otherwise) {
    return has(object, key) ? object[key].get<T>() : otherwise;
}

size_t sizeAt(const json &config, const char *key, size_t otherwise = 0) {
    if (!has(config, key) && otherwise > 0) return otherwise;
    constexpr size_t kLargest = 1 << 24;
    if (!has(config, key) || !config[key].is_number_unsigned() || config[key] == 0 || config[key] > kLargest) {
        throw std::runtime_error(std::string(key) + " is " + config.value(key, json()).dump() +
                                 "; need a whole number from 1 to 2^24");
    }
    return config[key];
}

void refuseIf(bool condition, const std::string &feature) {
    if (condition) throw std::runtime_error(feature + " is not supported");
}

// Llama 3.1 slows the low frequencies, keeps the high ones, and blends those between.
float stretched(float frequency, const json &rope) {
    const float turns =
        rope.at("original_max_position_embeddings").get<float>() * frequency / (2 * std::numbers::pi_v<float>);
    const float low = rope.at("low_freq_factor");
    const float high = rope.at("high_freq_factor");
    return std::lerp(frequency / rope.at("factor").get<float>(), frequency,
                     std::clamp((turns - low) / (high - low), 0.0F, 1.0F));
}

std::vector<float> frequenciesOf(const json &config, size_t headSize) {
    const json rope = valueOr(config, "rope_parameters", valueOr(config, "rope_scaling", json::object()));
    const auto type = valueOr(rope, "rope_type", valueOr<std::string>(rope, "type", "default"));
    refuseIf(type != "default" && type != "linear" && type != "llama3", "the RoPE type " + type);
    refuseIf(valueOr(rope, "partial_rotary_factor", valueOr(config, "partial_rotary_factor", 1.0)) != 1,
             "partial_rotary_factor");
    const float theta = valueOr(rope, "rope_theta", valueOr(config, "rope_theta", 1e4F));
    std::vector<float> frequencies;
    for (size_t i = 0; i < headSize; i += 2) {
        const float plain = 1 / std::pow(theta, static_cast<float>(i) / static_cast<float>(headSize));
        frequencies.push_back(type == "llama3" ? stretched(plain, rope)
                                               : plain / (type == "linear" ? rope.at("factor").get<float>() : 1));
    }
    return frequencies;
}

std::vector<int32_t> endTokensOf(const json &config) {
    const json tokens = valueOr(config, "eos_token_id", json::array());
    return tokens.is_array() ? tokens : json::array({tokens});
}

Config parse(const json &config) {
    const auto type = valueOr<std::string>(config, "model_type", "(none)");
    if (type != "llama" && type != "qwen2") throw std::runtime_error("model_type is " + type + "; need llama or qwen2");
    const auto activation = valueOr<std::string>(config, "hidden_act", "silu");
    refuseIf(activation != "silu", "the activation " + activation);
    refuseIf(has(config, "quantization_config"), "a quantised checkpoint");
    for (const char *flag : {"mlp_bias", "use_sliding_window"}) refuseIf(valueOr(config, flag, false), flag);

    const size_t width = sizeAt(config, "hidden_size");
    const size_t heads = sizeAt(config, "num_attention_heads");
    const size_t headSize = sizeAt(config, "head_dim", width / heads);
    refuseIf(headSize % 2 != 0, "an odd head size");
    const bool biased = type == "llama" && valueOr(config, "attention_bias", false);
    return {.layers = sizeAt(config, "num_hidden_layers"),
            .width = width,
            .inner = sizeAt(config, "intermediate_size"),
            .vocabulary = sizeAt(config, "vocab_size"),
            .heads = heads,
            .kvHeads = sizeAt(config, "num_key_value_heads", heads),
            .headSize = headSize,
            .longestContext = sizeAt(config, "max_position_embeddings", 2048),
            .epsilon = valueOr(config, "rms_norm_eps", 1e-6F),
            .qkvBias = biased || type == "qwen2",
            .outputBias = biased,
            .tiedEmbeddings = valueOr(config, "tie_word_embeddings", false),
            .frequencies = frequenciesOf(config, headSize),
            .endTokens = endTokensOf(config)};
}

} // namespace

Config Config::read(const std::filesystem::path &folder) {
    json config = readJson(folder / "config.json");
    const std::filesystem::path generationFile = folder / "generation_config.json";
    const json generation = std::filesystem::exists(generationFile) ? readJson(generationFile) : json();
    try {
        if (has(generation, "eos_token_id")) config["eos_token_id"] = generation["eos_token_id"];
        return parse(config);
    } catch (const std::exception &error) {
        throw std::runtime_error((folder / "config.json").string() + ": " + error.what());
    }
}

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
    return parse(kShapes[name]);
}

} // namespace example
