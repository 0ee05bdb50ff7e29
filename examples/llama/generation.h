#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace example {

// What a model's folder says about choosing its tokens.
struct Generation {
    // From generation_config.json, or else config.json. Throws for a setting that would make transformers choose
    // otherwise than the example can; some of those matter only if it `samples`.
    static Generation read(const std::filesystem::path &folder, bool samples);

    std::vector<int32_t> endTokens;
    float repetitionPenalty = 1;
    float topP = 1, minP = 0;
    int topK = 0;
};

} // namespace example
