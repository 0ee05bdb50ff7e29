// Copies of rows whose place on one side comes from an index in device memory: table lookups and cache writes.
#pragma once

#include "infiniop/copy/geometry.h"
#include "infiniop/core/device.h"
#include "infiniop/core/loop.h"

namespace infini::copy {

// One row for each point of a loop. A row whose index is out of range is skipped.
struct IndexedCopy {
    struct Args {
        void *dst;
        const void *src;
        const void *indices;
    };

    int elementBytes;
    Loop::Dim row; // Over the side that is walked in order, then the indexed side.
    Loop points;   // Over those two and the indices.
    Addressing addressing;

    // If set, the CPU refuses an index that is out of range, before it writes anything. A GPU cannot report one.
    const char *indicesName = nullptr;
    bool negativeIsPadding = false;
};

// Writes a pair of caches, with one index for both.
struct CacheWrite {
    void *kCache, *vCache;
    const void *k, *v;
    const void *indices;
};

inline Plan<CacheWrite> both(const PlanFor<IndexedCopy> &keys, const PlanFor<IndexedCopy> &values) {
    return {.run = [=](const CacheWrite &args, Context context) {
        keys.run({args.kCache, args.k, args.indices}, context);
        values.run({args.vCache, args.v, args.indices}, context);
    }};
}

} // namespace infini::copy
