#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace example {

struct Config {
    // From config.json. Throws for a model that the example cannot run.
    static Config read(const std::filesystem::path &folder);
    // That of a well-known model, such as "llama-3-8b".
    static Config named(const std::string &name);

    size_t layers, width, inner, vocabulary;
    size_t heads, kvHeads, headSize;
    size_t longestContext;
    std::string contextKey; // The setting that limits it.
    float epsilon;
    bool qkvBias, outputBias, tiedEmbeddings;
    std::string weightFormat;       // Empty unless the checkpoint is quantised.
    std::vector<float> frequencies; // Of the rotary pairs, in radians for each position.
};

} // namespace example
