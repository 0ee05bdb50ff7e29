#pragma once

#include "examples/llama/weights.h"
#include "examples/support/program.h"

namespace example {

// What all passes through a model share. The configuration and the weights are this rank's share.
struct Network {
    const Team &team;
    Config config;
    Weights weights;
    RopeTables rope, windowRope;
    std::vector<PagedCache> caches; // One for each layer.
    Tensor logits;                  // A row for each sequence of a batch.
};

// A pass takes a chunk of one sequence's prompt, which may be empty, and then one token from each of the others.
struct PassShape {
    size_t chunk, decoding;

    size_t tokens() const { return chunk + decoding; }
    size_t sequences() const { return decoding + (chunk > 0 ? 1 : 0); }
    auto operator<=>(const PassShape &) const = default;
};

// All that changes between the runs of a pass, in I32.
struct PassInputs {
    Tensor ids, positions, slots; // For each token.
    Tensor lengths, tables;       // For each sequence.
};

// The whole network, from the tokens to the logits that follow each sequence.
Program buildPass(const Device &device, const Network &network, PassShape shape, const PassInputs &inputs);

} // namespace example
