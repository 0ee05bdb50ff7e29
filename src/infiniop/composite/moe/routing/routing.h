// The engine that chooses each token's experts, and sorts those routes by expert. Nothing is read back to the host.
#pragma once

#include "infiniop/composite/moe/routing/routes-device.h"
#include "infiniop/core/device.h"
#include "infiniop/core/validate.h"

namespace infini::routing {

struct TypedChoice : Choice {
    Dtype dtype;
};

// Validates the logits, [T, E], and the bias. The outputs are dense. The extents of `choice` are filled in.
Plan<ChoiceArgs> planChoice(const Device &device, Named logits, Named bias, Choice choice);

// For the routers whose outputs have descriptors and whose settings are fixed.
struct RouterArgs {
    void *weights, *indices;
    const void *logits, *bias;
};
Plan<RouterArgs> planRouter(const Device &device, const Tensor &topk_weights, const Tensor &topk_indices, Named logits,
                            Named bias, const Choice &choice, bool normalises, float factor = 1);

// For those whose outputs and settings come with each run.
ChoiceArgs choiceOfRun(void *values, void *indices, const void *x, const void *bias, size_t topk, bool normalises,
                       float factor);

// For grouped GEMMs, to which the order within an expert does not matter. A run has only ids, an order and offsets,
// and a GPU reports no fault.
struct UnorderedGrouping : Grouping {};

// Validates a dense vector of I32 with at least so many entries, and returns their number.
int requireList(Named list, int64_t least);

// Validates ids of [T, K], and returns the grouping of their routes.
Grouping groupingOf(const Device &device, Named ids, size_t experts);

} // namespace infini::routing
