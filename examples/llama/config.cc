#include "examples/llama/config.h"

#include "examples/llama/quantised.h"
#include "examples/support/settings.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace example {
namespace {

using nlohmann::json;

// The model types, with the settings that transformers assumes where a folder has none.
const json &architectures() {
    static const json kAll = json::parse(R"({
        "llama": {"max_position_embeddings": 2048},
        "mistral": {"max_position_embeddings": 131072, "num_key_value_heads": 8, "sliding_window": 4096},
        "qwen2": {"max_position_embeddings": 32768, "num_key_value_heads": 32, "sliding_window": 4096},
        "qwen3": {"max_position_embeddings": 32768, "num_key_value_heads": 32, "sliding_window": 4096, "head_dim": 128},
        "qwen3_moe": {"max_position_embeddings": 32768, "num_key_value_heads": 4, "sliding_window": 4096,
                      "num_experts_per_tok": 8, "moe_intermediate_size": 768},
        "gemma3_text": {"max_position_embeddings": 131072, "num_key_value_heads": 4, "sliding_window": 4096,
                        "head_dim": 256, "num_attention_heads": 8, "vocab_size": 262208, "query_pre_attn_scalar": 256,
                        "tie_word_embeddings": true}})");
    return kAll;
}

std::pair<Rope, Rope> ropesOf(const Settings &config, size_t headSize, bool isGemma) {
    const auto context = static_cast<float>(config.size("max_position_embeddings"));
    const std::string original = "original_max_position_embeddings";
    if (!isGemma) {
        // The older key replaces the newer one whole, its rope_theta included.
        const Settings rope = config.object(config.differs("rope_scaling") ? "rope_scaling" : "rope_parameters");
        if (!rope.has("partial_rotary_factor")) config.require("partial_rotary_factor", 1);
        const Rope both = Rope::read(rope, headSize, config.get("rope_theta", 1e4F),
                                     config.get(original, rope.get(original, context)), context);
        return {both, both};
    }
    config.require("partial_rotary_factor", 1);
    const auto read = [&](const Settings &rope, float theta) {
        rope.require("truncate", true);
        return Rope::read(rope, headSize, theta, rope.get(original, context), context);
    };
    const Settings each = config.object("rope_parameters");
    json global = config.has("rope_parameters") ? each.object("full_attention").all() : json{{"rope_type", "default"}};
    global.update(config.object("rope_scaling").all());
    return {read({global, "config.json: the RoPE of full_attention"}, config.get("rope_theta", 1e6F)),
            read(each.object("sliding_attention"), config.get("rope_local_base_freq", 1e4F))};
}

size_t windowOf(const Settings &config, const std::string &type, size_t layer) {
    const bool mayHaveWindow = type.starts_with("qwen") ? config.get("use_sliding_window", false) : type != "llama";
    const size_t window = mayHaveWindow && config.has("sliding_window") ? config.size("sliding_window") : 0;
    if (config.has("layer_types")) {
        const auto types = config.get<std::vector<std::string>>("layer_types");
        const std::string own = layer < types.size() ? types[layer] : "a missing layer";
        const bool slides = own == "sliding_attention" && window > 0;
        config.refuseIf(type == "qwen3_moe" && window > 0, "layer_types beside a sliding window");
        config.refuseIf(!slides && own != "full_attention", own + " in layer_types");
        return slides ? window : 0;
    }
    if (type == "gemma3_text") return (layer + 1) % config.size("sliding_window_pattern", 6) != 0 ? window : 0;
    if (type == "qwen2" || type == "qwen3") return layer >= config.get<size_t>("max_window_layers", 28) ? window : 0;
    return window;
}

Config::Experts expertsOf(const Settings &config) {
    const Config::Experts experts{.count = config.size(config.has("num_experts") ? "num_experts" : "num_local_experts"),
                                  .chosen = config.size("num_experts_per_tok"),
                                  .inner = config.size("moe_intermediate_size"),
                                  .renormalises = config.get("norm_topk_prob", false)};
    config.refuseIf(experts.chosen > experts.count, "a num_experts_per_tok above the number of experts");
    return experts;
}

std::vector<Config::Layer> layersOf(const Settings &config, const std::string &type) {
    const auto dense = config.get("mlp_only_layers", std::vector<size_t>());
    std::vector<Config::Layer> layers;
    for (size_t i = 0; i < config.size("num_hidden_layers"); ++i) {
        const bool hasExperts = type == "qwen3_moe" && (i + 1) % config.size("decoder_sparse_step", 1) == 0 &&
                                std::ranges::count(dense, i) == 0;
        layers.push_back({windowOf(config, type, i), hasExperts});
    }
    return layers;
}

void requireOrdinaryLayers(const Settings &config, bool isGemma) {
    if (isGemma) {
        config.require("hidden_activation", "gelu_pytorch_tanh");
        config.require("attn_logit_softcapping");
    } else {
        const auto activation = config.get<std::string>("hidden_act", "silu");
        config.refuseIf(activation != "silu" && activation != "swish", "the activation " + activation);
    }
    config.require("is_causal", true);
    for (const char *flag : {"mlp_bias", "use_bidirectional_attention"}) config.refuseIf(config.get(flag, false), flag);
}

Config parse(const Settings &config, const std::string &type) {
    const bool isGemma = type == "gemma3_text";
    requireOrdinaryLayers(config, isGemma);
    const size_t width = config.size("hidden_size");
    const size_t heads = config.size("num_attention_heads");
    const size_t headSize = config.size("head_dim", width / heads);
    config.refuseIf(headSize % 2 != 0, "an odd head size");
    std::string contextKey = "max_position_embeddings";
    const size_t positions = config.size(contextKey);
    // The cache of transformers forgets the keys outside such a window, although the model has no mask for it.
    for (const char *window : {"sliding_window", "attention_chunk_size"}) {
        if (type == "llama" && config.size(window, positions) < config.size(contextKey)) contextKey = window;
    }
    const bool biased = type != "qwen2" && type != "mistral" && config.get("attention_bias", false);
    const auto [rope, windowRope] = ropesOf(config, headSize, isGemma);
    return {.layers = layersOf(config, type),
            .width = width,
            .inner = config.size("intermediate_size"),
            .vocabulary = config.size("vocab_size"),
            .heads = heads,
            .kvHeads = config.size("num_key_value_heads", heads),
            .headSize = headSize,
            .longestContext = config.size(contextKey),
            .contextKey = contextKey,
            .epsilon = config.get("rms_norm_eps", 1e-6F),
            .attentionScale =
                1 / std::sqrt(static_cast<float>(isGemma ? config.size("query_pre_attn_scalar") : headSize)),
            .logitCap = isGemma ? config.get("final_logit_softcapping", 0.0F) : 0,
            .qkvBias = biased || type == "qwen2",
            .outputBias = biased,
            .tiedEmbeddings = config.get("tie_word_embeddings", false),
            .normalisesHeads = isGemma || type.starts_with("qwen3"),
            .isGemma = isGemma,
            .experts = type == "qwen3_moe" ? expertsOf(config) : Config::Experts{},
            .weightFormat = weightFormatOf(config),
            .rope = rope,
            .windowRope = windowRope};
}

Config parseWithDefaults(const Settings &config, const std::string &origin) {
    const auto given = config.get<std::string>("model_type", "");
    const std::string type = given == "gemma3" ? "gemma3_text" : given;
    if (!architectures().contains(type))
        config.refuseValue("model_type", "llama, mistral, qwen2, qwen3, qwen3_moe, gemma3 or gemma3_text");
    json all = architectures()[type];
    // The larger Gemmas also see images, and keep their language model's settings apart.
    if (given == "gemma3") all.update(config.object("text_config").all());
    all.update(config.all());
    return parse({all, origin}, type);
}

} // namespace

Config Config::read(const std::filesystem::path &folder) {
    return parseWithDefaults(modelSettingsIn(folder), (folder / "config.json").string());
}

Config Config::named(const std::string &name) {
    static const json kShapes = json::parse(R"({
        "llama-3-8b": {"model_type": "llama", "num_hidden_layers": 32, "hidden_size": 4096, "intermediate_size": 14336,
                       "num_attention_heads": 32, "num_key_value_heads": 8, "vocab_size": 128256,
                       "max_position_embeddings": 8192},
        "qwen3-30b-a3b": {"model_type": "qwen3_moe", "num_hidden_layers": 48, "hidden_size": 2048, "head_dim": 128,
                          "intermediate_size": 6144, "moe_intermediate_size": 768, "num_experts": 128,
                          "num_experts_per_tok": 8, "norm_topk_prob": true, "num_attention_heads": 32,
                          "num_key_value_heads": 4, "vocab_size": 151936, "max_position_embeddings": 40960},
        "smollm2-135m": {"model_type": "llama", "num_hidden_layers": 30, "hidden_size": 576, "intermediate_size": 1536,
                         "num_attention_heads": 9, "num_key_value_heads": 3, "vocab_size": 49152,
                         "max_position_embeddings": 8192, "tie_word_embeddings": true}})");
    if (!kShapes.contains(name))
        throw std::runtime_error("there is no shape " + name + "; need llama-3-8b, qwen3-30b-a3b or smollm2-135m");
    return parseWithDefaults({kShapes[name], name}, name);
}

} // namespace example
