#pragma once

#include "examples/llama/weights.h"
#include "examples/support/program.h"

namespace example {

// For the most tokens that a pass may have.
struct Activations {
    Activations(const Config &config, infiniDtype_t dtype, size_t tokens);

    Tensor state, normed, update, qkv, attended, gateUp, gated, scores;
    Tensor codes, scales; // Any of those in F8.
    Routes routes;
};

// What all passes through a model share. The configuration and the weights are this rank's share.
struct Network {
    const Team &team;
    Config config;
    Weights weights;
    RopeTables rope, windowRope;
    std::vector<PagedCache> caches; // One for each layer.
    Tensor logits;                  // A row for each sequence of a batch.
    Activations activations;
};

// A pass takes chunks of some sequences' prompts, and then one token from each of the others.
struct PassShape {
    size_t prompts, promptTokens, decoding;

    size_t tokens() const { return promptTokens + decoding; }
    size_t sequences() const { return prompts + decoding; }
    auto operator<=>(const PassShape &) const = default;
};

// All that changes between the runs of a pass, in I32.
struct PassInputs {
    Tensor ids, positions, slots;  // For each token.
    Tensor lengths, lasts, tables; // For each sequence. `lasts` are the rows of their last tokens.
    Tensor starts;                 // The row at which each prompt's chunk starts, and then where the last one ends.
};

// The whole network, from the tokens to the logits that follow each sequence.
Program buildPass(const Device &device, const Network &network, PassShape shape, const PassInputs &inputs);

} // namespace example
