// The engine for rotary position embeddings.
#pragma once

#include "infiniop/attention/rope/tables-device.h"
#include "infiniop/core/device.h"
#include "infiniop/core/loop.h"
#include "infiniop/core/validate.h"

namespace infini::rope {

// A rotation as an operator describes it, with shapes and dtypes already checked.
struct Rotation {
    Tensor y, x;      // [B, S, H, D]
    Tensor positions; // [axes, B, S]; an extent of 1 is shared.
    const Tensor &sin, &cos;
    bool adjacent = false;
    Sections sections = {};
    const char *positionsName = "positions";
};

// The shared validation of the tables, for heads of `x` with this many pairs.
void requireTables(Named sin, Named cos, Named x, int64_t pairs);

// Takes any layout: what has no dense rows goes through the workspace.
Plan<Args> plan(const Device &device, const Rotation &rotation);

// Heads and tables are dense along their last dimension.
struct Problem {
    using Args = rope::Args;

    Dtype dtype;
    Heads heads;
    Tables tables;
    Loop tokens; // Over y, x and the positions.
};

} // namespace infini::rope
