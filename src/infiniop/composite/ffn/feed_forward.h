#pragma once

#include "infiniop/core/device.h"
#include "infiniop/core/tensor.h"

namespace infini {

// The tensors of FusedFFN, checked, with the matrices as the right-hand sides of their products.
struct FeedForward {
    struct Args {
        void *out;
        const void *in, *residual, *normWeight, *gateUp, *down;
    };

    const Tensor &out, &in;
    const Tensor *residual;
    const Tensor &normWeight;
    Tensor gateUp; // [D, 2I]
    Tensor down;   // [I, D]
    float epsilon;
};

// A chain of other engines' plans, through the workspace.
PlanFor<FeedForward> planFeedForward(const Device &device, const FeedForward &block);

} // namespace infini
