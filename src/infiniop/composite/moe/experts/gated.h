// The general layer of experts: any stack of weights that a grouped GEMM takes, and any gated activation.
#pragma once

#include "infiniop/gemm/scaled/scaled.h"

namespace infini::experts {

// As <infiniop/ops/experts.h> has it.
struct GatedLayer {
    Named out, input, ids, weights, map;
    scaled::NamedStack up, down;
    scaled::Activation activation;
};

struct GatedArgs {
    void *out;
    const void *input, *ids, *weights, *up, *down, *upScales, *downScales, *upBias, *downBias, *map;
};

// Validates all tensors.
Plan<GatedArgs> plan(const Device &device, const GatedLayer &layer);

} // namespace infini::experts
