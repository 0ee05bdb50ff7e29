// The engine that picks the best elements along an axis. Equal elements rank by position, and NaN is the largest.
#pragma once

#include "infiniop/core/device.h"
#include "infiniop/core/loop.h"
#include "infiniop/sort/topk/rounds-device.h"

namespace infini::topk {

inline constexpr DtypeSet kOrderedTypes = kFloats | DtypeSet{kI32, kI64, INFINI_DTYPE_U32, INFINI_DTYPE_U64};

struct Choice {
    int axis;
    int64_t k; // At most the extent of the axis.
    bool largest;
    bool lastOnly; // Only the k-th best; or else all k, best first.
};

// The outputs have x's shape but for the axis. Takes any strides.
Plan<Args> plan(const Device &device, const Choice &choice, const Tensor &values, const Tensor &indices,
                const Tensor &x);

// Rows of x are dense.
struct Problem {
    using Args = topk::Args;

    Dtype dtype;
    bool largest;
    Order order; // The better element has the smaller key.
    int64_t length, k;
    bool lastOnly;
    Results results;
    Loop rows; // Over x, the values and the indices.

    int elementBytes() const { return order.bits / 8; }
    // Of a key or a position.
    int wordBytes() const { return order.bits == 64 || sort::needsLongWords(length) ? 8 : 4; }
    // Cuts rows longer than `longestWhole` into chunks of `chunkSize`, if that is much more than k.
    std::vector<Round> rounds(int64_t chunkSize, int64_t longestWhole) const;
};

} // namespace infini::topk
