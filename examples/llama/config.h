#pragma once

#include "examples/llama/rope.h"

#include <filesystem>
#include <string>
#include <vector>

namespace example {

struct Config {
    // From config.json. Throws for a model that the example cannot run.
    static Config read(const std::filesystem::path &folder);
    // That of a well-known model, such as "llama-3-8b".
    static Config named(const std::string &name);

    struct Layer {
        size_t window; // The keys that a query sees, or 0 for all.
        bool hasExperts;
    };
    struct Experts {
        size_t count, chosen, inner;
        bool renormalises;
    };

    std::vector<Layer> layers;
    size_t width, inner, vocabulary;
    size_t heads, kvHeads, headSize;
    size_t longestContext;
    std::string contextKey; // The setting that limits it.
    float epsilon;
    float attentionScale;
    float logitCap; // 0 for none.
    bool qkvBias, outputBias, tiedEmbeddings;
    bool normalisesHeads; // Those of queries and keys.
    // Gemma scales its embeddings, gates with GELU, normalises each block's output, and adds 1 to the norms' weights.
    bool isGemma;
    Experts experts;
    std::string weightFormat; // Empty unless the checkpoint is quantised.
    Rope rope, windowRope;    // The second is for the layers with a window.
};

} // namespace example
