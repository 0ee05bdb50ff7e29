// The engine that moves elements between layouts, or sets them, without interpreting them.
#pragma once

#include "infiniop/core/device.h"
#include "infiniop/core/primitives.h"

#include <optional>

namespace infini::copy {

using primitives::Copy;
using primitives::Fill;

// A copy in which dst is dense along one dimension and src along another, so that it pays to go through tiles.
struct Transpose {
    // dst[c][r] = src[r][c] at each point of `batches`.
    int64_t rows, columns;
    int64_t srcPitch, dstPitch;
    Loop batches;

    // Only if both dimensions have at least `leastExtent` elements.
    static std::optional<Transpose> find(const Loop &loop, int64_t leastExtent);
};

// The tensors have one shape and one dtype.
PlanFor<Copy> planCopy(const Device &device, const Tensor &dst, const Tensor &src);
// Elements have at most 8 bytes.
PlanFor<Fill> planFill(const Device &device, const Tensor &dst);

// Sets the output, which is that member of a run's arguments, to one value.
template <class Args>
Plan<Args> planConstant(const Device &device, const Tensor &dst, void *Args::*output, uint64_t bits) {
    return {.run = [=, fill = planFill(device, dst)](const Args &args, Context context) {
        fill.run({args.*output, bits}, context);
    }};
}

} // namespace infini::copy
