// The engine for operators that map their inputs to terms and reduce those along any axes; formulas-device.h has the
// rules. Partial results are merged in an order that is fixed at create, so the bits do not depend on threads or on
// timing.
#pragma once

#include "infiniop/core/device.h"
#include "infiniop/core/loop.h"
#include "infiniop/core/scalar.h"
#include "infiniop/reduce/axes/catalogue.h"
#include "infiniop/reduce/axes/operands-device.h"

namespace infini::reduction {

// A bit for each axis.
using Axes = uint64_t;
inline constexpr Axes kEveryAxis = ~Axes{0};

// A reduction as an operator describes it, with shapes and dtypes already checked.
struct Reduction {
    Formula formula;
    std::vector<Tensor> inputs; // Of one shape and one dtype.
    Axes reduced;
    // These and the target have the extents of the kept axes, with any extents of 1 added or left out. An output has
    // the inputs' dtype or the one that they are computed in; or it is I32, and receives a position.
    std::vector<Tensor> outputs;
    const Tensor *target = nullptr;
    const Tensor *weight = nullptr; // One for each position.
    Padding ignoredTargets = {};
};

Plan<Args> plan(const Device &device, const Reduction &reduction);

// Reduces all elements of the inputs, which must be alike, into the one element of `output`.
Plan<Args> planScalar(const Device &device, const Formula &formula, Named output, std::initializer_list<Named> inputs);

// The kept axes or the reduced ones.
struct Space {
    Space(DimsView shape, std::span<const DimsView> strides);

    int64_t count;
    Loop all;
    Loop rows; // Without the densest dimension, which is `row`.
    Loop::Dim row;
};

struct Problem {
    using Args = reduction::Args;

    // Whether neighbouring outputs read memory that is closer together than the terms of one output are.
    bool favoursColumns() const;
    // Whether every input is dense along the space's rows.
    bool isDense(const Space &space) const {
        return std::count(space.row.strides.begin(), space.row.strides.begin() + inputs, 1) == inputs;
    }

    Formula formula;
    int inputs, outputs;
    Dtype dtype, outputDtype; // BOOL counts as U8.
    Space kept, reduced;      // Only the second may be empty.
    Labels labels;
};

} // namespace infini::reduction
