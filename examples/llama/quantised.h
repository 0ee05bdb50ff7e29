// The linear layers of a quantised checkpoint.
#pragma once

#include "examples/support/program.h"
#include "examples/support/safetensors.h"

namespace example {

// The format of PackWeights that config.json names, or an empty one. Throws for one that the example cannot run.
std::string weightFormatOf(const Settings &config);

// Packs the layer of that name and of [outputs, inputs]. Gives nothing if the checkpoint has left it unquantised.
std::optional<PackedWeights> packLayer(const Device &device, const Checkpoint &checkpoint, const std::string &format,
                                       const std::string &name, const Shape &shape);

} // namespace example
