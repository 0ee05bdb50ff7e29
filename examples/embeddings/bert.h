#pragma once

#include "examples/support/program.h"

#include <filesystem>

namespace example {

using Sentence = std::vector<int32_t>; // Token ids.

// Appends a BERT encoder with mean pooling to `program`, in the dtype of the weights in the Hugging Face `folder`.
// Returns the tensor that receives one vector of length 1 for each sentence.
Tensor embedSentences(Program &program, const std::filesystem::path &folder, const std::vector<Sentence> &sentences);

} // namespace example
