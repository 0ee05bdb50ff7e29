// A layer of experts: routes are sorted, each goes through two grouped GEMMs, and a token's results are mixed.
#pragma once

#include "infiniop/composite/moe/experts/mixing-device.h"
#include "infiniop/gemm/packed/packed.h"

namespace infini::experts {

struct Layer {
    Named out, input;   // [T, H]
    Named ids, weights; // [T, K]
    size_t experts;
    int64_t inner;
    packed::Activation activation;
    packed::Packing packing = packed::Packing::kPlain;
};

// The first GEMM's weights are [E, I or 2I, H], and the second's [E, H, I].
struct Args {
    void *out;
    const void *input, *ids, *weights;
    packed::Weights first, second;
    const void *firstBias, *secondBias;
    const void *const *tables[3]; // In place of those matrices: the gates', the ups' and the downs'.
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

// Brings an array of pointers from the host to the device, and has read it when the run returns.
struct Upload {
    struct Args {
        const void **table;
        const void *const *pointers;
    };
    int count;
};

} // namespace infini::experts
