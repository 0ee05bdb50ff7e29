// GEMM with weights that are quantised, or that each row chooses among several experts'.
#pragma once

#include "infiniop/core/device.h"
#include "infiniop/core/validate.h"
#include "infiniop/gemm/packed/spec-device.h"

#include <optional>

namespace infini::packed {

// Nothing is empty. x is F16, BF16 or F32, or with plain weights I8. y and the bias are of the type `dtype`.
struct Problem : GemmSpec {
    using Args = packed::Args;

    Dtype xType, dtype;
    bool keepsF32 = false;      // Whether y is F32 instead.
    bool mayListGroups = false; // A hint that runs may have Weights::groups.
    // With this a run may have a permutation, whose indices it checks. For a 16-bit x and no experts.
    std::optional<IndexRange> permutationRange = {};
};

// The tileRows of a problem with experts, which its Routes must have: few while reading the weights takes longest.
inline int tileRowsFor(int64_t rows, int experts) {
    return rows > int64_t{24} * experts ? kManyTileRows : kFewTileRows;
}

// Writes out the weights: as [N, K] if they are stored by columns, or else as [K, N].
struct Expansion {
    struct Args {
        void *y;
        Weights weights;
    };
    Dtype dtype;
    Format format;
};

// Copies the codes of kAwq or kGptq to a Marlin packing.
struct Repacking {
    struct Args {
        void *y;
        const void *codes;
        const int *rows; // Of the source, for each row of y; or null.
    };
    Format from;
    Packing to;
};

inline Dtype outputTypeOf(const Problem &p) { return p.keepsF32 ? kF32 : p.dtype; }

// Throws for an extent that kernels cannot count.
int extentOf(const char *what, int64_t extent);

// `packed` is U8 [..., K / 2] and `scales` U8 [..., K / 32], for weights of that shape. Validates them.
Format mxfp4Format(Named packed, Named scales, DimsView shape, Named source);

// Validates 4-bit codes in kAwq or kGptq. Only the second may list its groups; otherwise all rows are in its first.
PlanFor<Expansion> planWordExpansion(const Device &device, Packing packing, const Tensor &out, const Tensor &qweight,
                                     const Tensor &scales, const Tensor &zeros);

// x is [M, K] and y is [M, N], of any strides and already validated. The rest of `problem` is filled in.
Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, Problem problem,
                Planner<Problem> planner = planOn<Problem>);

} // namespace infini::packed
