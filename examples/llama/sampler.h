#pragma once

#include "examples/llama/generation.h"
#include "examples/support/program.h"

#include <random>

namespace example {

struct Sampling {
    float temperature = 0;     // 0 is greedy.
    std::optional<float> topP; // These two replace the model's own.
    std::optional<int> topK;
    unsigned seed = 0;
};

// Runs outside the model's graph, because its random number changes with every token.
class Sampler {
public:
    // Each pick reads what `logits` then holds.
    Sampler(const Device &device, Sampling sampling, Generation generation, const Tensor &logits);

    // They are part of the sequence, and so bear the repetition penalty from now on.
    void noteSeen(std::span<const int32_t> tokens) const;
    int32_t pick();

private:
    const Device &device_;
    Sampling sampling_;
    Generation generation_;
    std::mt19937 random_;
    Tensor scores_; // The logits, or else what `penalise_` makes of them.
    std::optional<Tensor> penalties_;
    Program penalise_;
    Tensor token_{INFINI_DTYPE_I32, {}};
    std::shared_ptr<InfiniopDescriptor> descriptor_;
    std::optional<Tensor> workspace_;
};

} // namespace example
