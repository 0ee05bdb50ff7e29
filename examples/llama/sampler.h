#pragma once

#include "examples/support/tensor.h"

#include <random>

namespace example {

struct Sampling {
    float temperature = 0; // 0 is greedy.
    float topP = 1;
    int topK = 0;
    unsigned seed = 0;
};

// Runs outside the model's graph, because its random number changes with every token.
class Sampler {
public:
    Sampler(const Device &device, Sampling sampling, infiniDtype_t dtype, size_t vocabulary);

    int32_t pick(const Tensor &logits);

private:
    const Device &device_;
    Sampling sampling_;
    std::mt19937 random_;
    Tensor token_{INFINI_DTYPE_I32, {}};
    std::shared_ptr<InfiniopDescriptor> descriptor_;
    std::optional<Tensor> workspace_;
};

} // namespace example
