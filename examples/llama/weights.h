#pragma once

#include "examples/llama/config.h"
#include "examples/support/tensor.h"

#include <functional>

namespace example {

// Fills a dense tensor with the weight of that name.
using WeightSource = std::function<void(const std::string &name, const Tensor &target)>;

// Converts to the target's dtype, and throws if the shapes differ.
WeightSource checkpointIn(const Device &device, const std::filesystem::path &folder);
WeightSource randomWeights(infiniDtype_t dtype);

// Matrices are [outputs, inputs]. Those that share an input are stacked, so that one product serves them.
struct Weights {
    struct Layer {
        Tensor attentionNorm, qkv, output;
        std::optional<Tensor> qkvBias, outputBias;
        Tensor feedForwardNorm, gateUp, down;
    };

    static Weights load(const Config &config, infiniDtype_t dtype, const WeightSource &source);

    // What decoding one token reads.
    size_t bytesPerToken() const;

    Tensor embeddings;
    std::vector<Layer> layers;
    Tensor finalNorm, head;
};

} // namespace example
