#pragma once

#include "examples/llama/sampler.h"

#include <functional>

namespace example {

// Takes a sequence that has just gained a token, and the logits that chose it. Returns whether the sequence goes on.
using TokenHandler = std::function<bool(const Sequence &sequence, const Tensor &logits)>;

// Continuous batching. A sequence leaves the batch as soon as it ends, and a waiting prompt takes its place and its
// pages. Prompts go in by chunks, which short ones share, while the others keep decoding. A sequence's id is its
// prompt's index.
void serve(Model &model, Sampler &sampler, std::span<const std::vector<int32_t>> prompts, const TokenHandler &handle);

} // namespace example
