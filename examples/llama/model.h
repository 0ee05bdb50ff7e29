#pragma once

#include "examples/llama/weights.h"
#include "examples/support/program.h"

#include <map>

namespace example {

// A Llama decoder and one sequence's cache.
class Model {
public:
    // The configuration and the weights are this rank's share.
    Model(const Device &device, const Team &team, Config config, Weights weights, size_t context);

    // Appends tokens to the sequence, and returns the logits of the one that follows.
    const Tensor &append(std::span<const int32_t> tokens);
    const Tensor &logits() const { return logits_; }
    void clear() { length_ = 0; }

private:
    // The whole network for a fixed number of tokens. What changes between its runs is all in `inputs`.
    struct Pass {
        Tensor inputs;
        Program program;
    };

    Pass build(size_t tokens) const;
    Tensor tableOf(float (*function)(float)) const;

    const Device &device_;
    const Team &team_;
    Config config_;
    Weights weights_;
    size_t context_;
    size_t length_ = 0;
    Tensor sin_, cos_, logits_;
    std::vector<int32_t> pages_;
    std::vector<PagedCache> caches_;
    std::map<size_t, Pass> passes_;
};

} // namespace example
