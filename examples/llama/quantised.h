// The linear layers of a quantised checkpoint.
#pragma once

#include "examples/support/program.h"
#include "examples/support/safetensors.h"

namespace example {

// The format of PackWeights that config.json names, or an empty one. Throws for one that the example cannot run.
std::string weightFormatOf(const Settings &config);

struct StoredLayer {
    std::string name;
    size_t outputs;
    StoredWeights tensors;
};

// Nothing if the checkpoint has left it unquantised.
std::optional<StoredLayer> loadLayer(const Checkpoint &checkpoint, const std::string &name, size_t outputs);

// One layer with the outputs of all in turn, unless their scales or their orders of inputs do not allow that.
std::optional<StoredLayer> joined(const Device &device, std::span<const StoredLayer> layers, const std::string &format);

// A stack of them.
Matrix packed(const Device &device, std::span<const StoredLayer> layers, const std::string &format, size_t inputs);

} // namespace example
