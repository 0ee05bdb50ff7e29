#include "examples/llama/generation.h"

#include "examples/support/settings.h"

namespace example {

Generation Generation::read(const std::filesystem::path &folder, bool samples) {
    const std::filesystem::path own = folder / "generation_config.json";
    const Settings settings(std::filesystem::exists(own) ? own : folder / "config.json");
    for (const char *key :
         {"bad_words_ids", "begin_suppress_tokens", "constraints", "dola_layers", "exponential_decay_length_penalty",
          "force_words_ids", "forced_bos_token_id", "forced_eos_token_id", "max_time", "sequence_bias", "stop_strings",
          "suppress_tokens", "watermarking_config"})
        settings.require(key);
    for (const char *key :
         {"encoder_no_repeat_ngram_size", "min_length", "min_new_tokens", "no_repeat_ngram_size", "penalty_alpha"})
        settings.require(key, 0);
    for (const char *key : {"encoder_repetition_penalty", "guidance_scale", "num_beams"}) settings.require(key, 1);
    settings.require("token_healing", false);
    settings.refuseIf(settings.get<std::string>("cache_implementation", "") == "quantized",
                      "a quantized cache_implementation");
    if (samples) {
        for (const char *key : {"epsilon_cutoff", "eta_cutoff"}) settings.require(key, 0);
        settings.require("top_h");
        settings.require("typical_p", 1);
    }

    Generation generation{.repetitionPenalty = settings.get("repetition_penalty", 1.0F),
                          .topP = settings.get("top_p", 1.0F),
                          .minP = settings.get("min_p", 0.0F),
                          .topK = settings.get("top_k", 0)};
    if (generation.repetitionPenalty <= 0) settings.refuseValue("repetition_penalty", "a positive number");
    const std::string end = "eos_token_id";
    if (settings.has(end))
        generation.endTokens = settings.all()[end].is_array() ? settings.get<std::vector<int32_t>>(end)
                                                              : std::vector{settings.get<int32_t>(end)};
    return generation;
}

} // namespace example
