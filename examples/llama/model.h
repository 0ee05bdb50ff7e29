#pragma once

#include "examples/llama/network.h"

#include <map>

namespace example {

struct Sequence {
    size_t id;
    std::vector<int32_t> tokens;
    size_t cached = 0; // The first so many are in the cache, on these pages.
    std::vector<int32_t> pages = {};

    size_t pending() const { return tokens.size() - cached; }
};

// A decoder, and a paged cache for a batch of sequences of up to `context` tokens.
class Model {
public:
    // The configuration and the weights are this rank's share.
    Model(const Device &device, const Team &team, const Config &config, const Weights &weights, size_t context,
          size_t batch);

    // Caches a chunk of the first sequence's pending tokens, and the one that each of the others has. Row i of logits()
    // then predicts the token after those of sequence i.
    void step(std::span<Sequence> batch);
    // Takes its pages back.
    void release(Sequence &sequence);

    const Tensor &logits() const { return network_.logits; }

private:
    struct Pass {
        Tensor inputs; // All of PassInputs, so that one copy fills them.
        Program program;
    };

    Pass &passFor(PassShape shape);
    // The place in the cache of the sequence's next token, perhaps on a new page.
    int32_t takeSlot(Sequence &sequence);

    const Device &device_;
    size_t context_, pagesEach_;
    Network network_;
    std::vector<int32_t> freePages_;
    std::map<PassShape, Pass> passes_;
};

} // namespace example
