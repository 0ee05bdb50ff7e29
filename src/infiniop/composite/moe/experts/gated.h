// The general layer of experts: any stack of weights that a grouped GEMM takes, and any gated activation.
#pragma once

#include "infiniop/gemm/scaled/scaled.h"

namespace infini::experts {

struct Gate {
    enum Kind : uint8_t { kSwiglu, kGeglu, kGegluTanh, kClampedSwiglu };

    Kind kind;
    bool isInterleaved;
    float alpha, limit; // For kClampedSwiglu.
};

// As <infiniop/ops/experts.h> has it.
struct GatedLayer {
    Named out, input, ids, weights, map;
    scaled::NamedStack up, down;
    Gate gate;
};

struct GatedArgs {
    void *out;
    const void *input, *ids, *weights, *up, *down, *upScales, *downScales, *upBias, *downBias, *map;
};

// Validates all tensors.
Plan<GatedArgs> plan(const Device &device, const GatedLayer &layer);

} // namespace infini::experts
