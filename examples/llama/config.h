#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace example {

struct Config {
    // From config.json, and generation_config.json if there is one. Throws for a model that the example cannot run.
    static Config read(const std::filesystem::path &folder);
    // That of a well-known model, such as "llama-3-8b".
    static Config named(const std::string &name);

    size_t layers, width, inner, vocabulary;
    size_t heads, kvHeads, headSize;
    size_t longestContext;
    float epsilon;
    bool qkvBias, outputBias, tiedEmbeddings;
    std::vector<float> frequencies; // Of the rotary pairs, in radians for each position.
    std::vector<int32_t> endTokens;
};

} // namespace example
