#pragma once

#include "examples/llama/config.h"
#include "examples/llama/linear.h"
#include "examples/llama/team.h"

#include <functional>
#include <variant>

namespace example {

struct WeightSource {
    // Fills a dense tensor with the weight of that name.
    std::function<void(const std::string &name, const Tensor &target)> fill;
    // A linear layer of [outputs, inputs], if it is stored quantised.
    std::function<std::optional<PackedWeights>(const std::string &name, const Shape &shape)> pack;
};

// Converts to the target's dtype, and throws if the shapes differ. As in transformers, tied embeddings come from
// whichever of the two tensors is stored; if both are, they are untied in `config`.
WeightSource checkpointIn(const Device &device, const std::filesystem::path &folder, Config &config);
WeightSource randomWeights(infiniDtype_t dtype);

// Matrices are [outputs, inputs]. Those that share an input are stacked, so that one product serves them.
struct Weights {
    struct Dense {
        Linear gateUp, down;
    };
    struct Experts {
        Tensor router;
        Tensor gateUp, down; // A matrix for each expert.
    };
    struct Layer {
        Tensor attentionNorm;
        Linear qkv, output;
        std::optional<Tensor> qkvBias, outputBias, queryNorm, keyNorm;
        Tensor feedForwardNorm;
        std::variant<Dense, Experts> feedForward;
        std::optional<Tensor> afterAttention, afterFeedForward; // Norms of the blocks' outputs.
    };

    // With `quantises`, the layers' matrices get 4 bits.
    static Weights load(const Device &device, const Config &config, const Share &share, infiniDtype_t dtype,
                        bool quantises, const WeightSource &source);

    // What decoding one token reads.
    size_t bytesPerToken(const Config &config) const;

    Tensor embeddings;
    std::vector<Layer> layers;
    Tensor finalNorm, head;
};

} // namespace example
