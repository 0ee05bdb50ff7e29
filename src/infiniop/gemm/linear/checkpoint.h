// The formats in which checkpoints store a linear layer: each validates its tensors, and reads them into one form.
#pragma once

#include "infiniop/elementwise/expr/operations.h"
#include "infiniop/gemm/linear/layout.h"

namespace infini::linear {

// Null where a tensor is absent.
struct Stored {
    const Tensor &weight;
    const Tensor *scales, *zeros, *g_idx, *global_scale;
    int64_t in_features; // Or 0.
};

// The same in a plan, dense. An absent one is empty.
struct Sources {
    Buffer weight, scales, zeros;
};

// Some columns of what the planes hold, each as [lines, columns]. What the layout lacks stays empty.
struct ColumnTile {
    Buffer codes; // U8 [K, columns], with integers unsigned.
    Buffer scales, offsets, superScales, superMinima;
};

struct Checkpoint {
    Layout layout;
    // The columns start with a strip.
    std::function<ColumnTile(const Sources &, const Slice &columns)> read;
    bool dividesByGlobalScale = false;
};

Checkpoint checkpointOf(const char *format, const Stored &stored);

struct PackArgs {
    void *packed;
    const void *weight, *scales, *zeros, *groups, *globalScale;
};
Plan<PackArgs> planPacking(const Device &device, const Tensor &packed, const char *format, const Stored &stored);

// Its decomposition writes planes. A device with a back end for it has one for linear::Problem too.
struct Packing {
    using Args = PackArgs;
    Checkpoint checkpoint;
    Stored stored;
};

struct PackingStart {
    Buffer packed;
    Sources sources;
    Buffer order; // I32 [slots], if the layout is ordered.
    Expr factor;
};

// Adds the steps that fill the packed weights with zeros, and that write any order into them.
PackingStart startPacking(PlanBuilder<PackArgs> &plan, const Packing &packing, int64_t orderByte);

} // namespace infini::linear
