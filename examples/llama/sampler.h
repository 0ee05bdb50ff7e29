#pragma once

#include "examples/llama/generation.h"
#include "examples/llama/model.h"

namespace example {

struct Sampling {
    float temperature = 0;     // 0 is greedy.
    std::optional<float> topP; // These three replace the model's own.
    std::optional<float> minP;
    std::optional<int> topK;
    unsigned seed = 0;
};

// A sequence's seed is the given one plus its id, and its offset is its length. So the batch does not change its
// tokens.
class Sampler {
public:
    // Each pick reads what `logits` then holds.
    Sampler(const Device &device, const Sampling &sampling, const Generation &generation, const Tensor &logits);

    // The token that follows each of the sequences, whose logits are the first rows.
    std::vector<int32_t> pick(std::span<const Sequence> batch);

private:
    // Which tokens bear the repetition penalty in a row: the first `length` of that sequence.
    struct Seen {
        size_t id = SIZE_MAX, length = 0;
    };

    void noteSeen(const Tensor &counts, Seen &seen, const Sequence &sequence) const;

    const Device &device_;
    unsigned seed_;
    Tensor logits_, tokens_;
    SamplerInputs inputs_;
    std::vector<Seen> seen_;
    std::map<size_t, Program> programs_; // By the number of rows.
};

} // namespace example
