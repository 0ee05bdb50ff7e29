#pragma once

#include "examples/llama/config.h"
#include "examples/llama/linear.h"
#include "examples/llama/quantised.h"
#include "examples/llama/team.h"

#include <functional>
#include <variant>

namespace example {

struct WeightSource {
    // Fills a dense tensor with the weight of that name.
    std::function<void(const std::string &name, const Tensor &target)> fill;
    // A linear layer, if it is stored quantised.
    std::function<std::optional<StoredLayer>(const std::string &name, size_t outputs)> quantised;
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
        Matrix gateUp, down; // A matrix for each expert.
    };
    struct Layer {
        Tensor attentionNorm;
        Linear qkv, output;
        std::optional<Tensor> qkvBias, outputBias, queryNorm, keyNorm;
        Tensor feedForwardNorm;
        std::variant<Dense, Experts> feedForward;
        std::optional<Tensor> afterAttention, afterFeedForward; // Norms of the blocks' outputs.
    };

    // The layers' matrices are quantised to `bits`, unless that is 16.
    static Weights load(const Device &device, const Config &config, const Share &share, infiniDtype_t dtype,
                        unsigned bits, const WeightSource &source);

    // What decoding one token of each sequence reads, if they choose their experts at random.
    size_t bytesPerStep(const Config &config, size_t sequences) const;

    Tensor embeddings;
    std::vector<Layer> layers;
    Tensor finalNorm, head;
};

} // namespace example
