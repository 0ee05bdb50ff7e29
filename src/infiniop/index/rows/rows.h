// Copies of rows whose place on one side comes from an index in device memory: table lookups and cache writes.
#pragma once

#include "infiniop/core/device.h"
#include "infiniop/core/loop.h"
#include "infiniop/index/rows/addressing-device.h"

#include <optional>

namespace infini::rows {

// One row for each point of a loop. A row whose index is padding is skipped.
struct IndexedCopy {
    struct Args {
        void *dst;
        const void *src;
        const void *indices;
        void *twinDst;
        const void *twinSrc;
    };

    int elementBytes;
    Loop::Dim row; // Over the side that is walked in order, then the indexed side.
    Loop points;   // Over those two and the indices.
    Addressing addressing;

    bool hasTwin = false; // Whether a second pair of tensors with the same layouts is copied too.
};

// y[c] = x[c with its coordinate on the axis replaced by indices[c]]. y and the indices have one shape, which is not
// empty and which x covers on the other axes. Its Args are y, x and the indices.
PlanFor<IndexedCopy> planGatherAlong(const Device &device, const Tensor &y, const Tensor &x, const Tensor &indices,
                                     int axis);

// Writes a pair of caches, with one index for both.
struct CacheWrite {
    void *kCache, *vCache;
    const void *k, *v;
    const void *indices;
};

// One that is absent has nothing to write.
Plan<CacheWrite> planCacheWrite(const Device &device, const std::optional<IndexedCopy> &keys,
                                const std::optional<IndexedCopy> &values);

} // namespace infini::rows
