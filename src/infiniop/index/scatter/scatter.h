// The engine that sends updates to the places that indices name along one axis. Those with one target take effect in
// the order of their positions, on every device, and 16-bit targets are rounded once.
#pragma once

#include "infiniop/core/device.h"
#include "infiniop/core/loop.h"
#include "infiniop/core/validate.h"
#include "infiniop/elementwise/copy/copy.h"
#include "infiniop/index/scatter/targets-device.h"
#include "infiniop/sort/radix/entry-device.h"

#include <bit>

namespace infini::scattering {

struct Args {
    void *output;
    const void *input; // If it is null or the output, the output is updated as it stands.
    const void *indices;
    const void *updates;
};

// With shapes and dtypes already checked. Indices and updates have one shape, which fits the output's but for the axis.
struct Operation {
    const Tensor &output;
    const Tensor *input;
    Tensor indices;
    const Tensor &updates;
    int axis;
    Rule rule;
    const char *indicesName;
    Padding padding = {};
};

// Takes any strides.
Plan<Args> plan(const Device &device, const Operation &operation);

// Validates and plans IndexAdd or IndexCopy, in which a vector of indices places whole slices.
Plan<Args> planSlices(const Device &device, const Tensor &output, const Tensor *input, const Tensor &index,
                      const Tensor &source, int64_t dim, Rule rule);

// Back ends have two methods. One walks each line in order. The other sorts each list by target, and then gives each
// run of equal targets to one thread; it serves wide slices, and lines that are too few or too sparse for the first.
struct Problem {
    using Args = Buffers;

    Dtype dtype; // An unsigned word for assignments and integers.
    Rule rule;
    Axis axis;
    Loop lines; // Over each Operand.
    Loop lists; // Over their numbers and the indices.
    PlanFor<copy::Copy> copyInput;
    bool linesCoverInput; // Whether they are all of the output, and the input has the same strides.

    // Whether the densest dimension of `lines` shares its indices, and is worth vectors.
    bool hasWideSlices() const;
    // Working on a copy of a line pays only if the updates are not far fewer than its elements.
    bool hasDenseUpdates() const { return axis.extent / 8 <= axis.count + 8; }
    // 16-bit lines are walked in order as F32 copies.
    bool canWalkInOrder() const { return !isHalf(dtype) || hasDenseUpdates(); }
    int keyBits() const { return static_cast<int>(std::bit_width(static_cast<uint64_t>(axis.extent))); }
    int wordBytes() const { return sort::needsLongWords(std::max(axis.count, axis.extent)) ? 8 : 4; }
    // Removes from `rest`, a copy of the lines, the dimension along which a run's slices lie.
    Loop::Dim takeSlice(Loop &rest) const { return rest.take(hasWideSlices() ? 0 : rest.rank()); }
};

// Completes a plan that updates the output as it stands.
Plan<Buffers> afterCopy(const PlanFor<copy::Copy> &copyInput, const Plan<Buffers> &update);

} // namespace infini::scattering
