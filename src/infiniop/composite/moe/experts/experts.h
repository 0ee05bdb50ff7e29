// A layer of experts: routes are sorted, each goes through two grouped GEMMs, and a token's results are mixed.
#pragma once

#include "infiniop/composite/moe/experts/mixing-device.h"
#include "infiniop/gemm/packed/packed.h"
#include "infiniop/gemm/scaled/scaled.h"

namespace infini::experts {

struct Layer {
    Named out, input;   // [T, H]
    Named ids, weights; // [T, K]
    size_t experts;
    int64_t inner;
    packed::Activation activation;
    scaled::NamedStack up = {}, down = {}; // Unless each expert has tensors of its own.
};

// What one of the two GEMMs multiplies by, for all experts.
struct Projection {
    packed::Weights weights;
    const void *bias;
    const void *const *tables[2]; // In place of the weights: each expert's own, or its gate's and its up projection's.
};

struct Args {
    void *out;
    const void *input, *ids, *weights;
    Projection up, down; // [E, I or 2I, H] and [E, H, I]
};

// The activation of a C enumerator.
packed::Activation activationOf(int activation);

// Validates plain weights against the input.
void requireWeights(Named input, Named first, Named second, packed::Activation activation);

// Validates the layer's own four tensors.
Plan<Args> plan(const Device &device, const Layer &layer);

struct TypedMixing : Mixing {
    Dtype dtype;
};

} // namespace infini::experts
