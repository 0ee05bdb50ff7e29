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

struct Capacity {
    size_t batch;   // Sequences
    size_t context; // The tokens of each.
    size_t chunk;   // The tokens of prompts in one step. It bounds the activations' memory, and the others' wait.
    infiniDtype_t cacheDtype;
};

// A decoder, and a paged cache for a batch of sequences.
class Model {
public:
    // The configuration and the weights are this rank's share.
    Model(const Device &device, const Team &team, const Config &config, const Weights &weights, Capacity capacity);

    // Starts to cache each sequence's pending tokens. Those with several come first, and must all fit in the chunk but
    // for the end of the last. Row i of logits() will then predict the token after those of sequence i.
    void step(std::span<Sequence> batch);
    // For that step. A program on the device's stream need not.
    void wait() const;
    // Takes its pages back.
    void release(Sequence &sequence);

    const Capacity &capacity() const { return capacity_; }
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
    Capacity capacity_;
    size_t pagesEach_;
    Network network_;
    std::vector<int32_t> freePages_;
    std::map<PassShape, Pass> passes_;
    std::vector<int32_t> inputs_; // Of the step under way.
};

} // namespace example
