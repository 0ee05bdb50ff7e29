// The engine that readies new tokens for attention: it normalises and rotates queries and keys, and writes keys and
// values into paged caches, as they are or as F8.
#pragma once

#include "infiniop/attention/cache/layout-device.h"
#include "infiniop/core/builder.h"

namespace infini::cache {

// The operators' tensors, under the names that their headers give them.
struct Write {
    const Tensor &k_cache, &v_cache, &k, &v, &slot_mapping;
    const Tensor *k_scale, *v_scale;
};

struct NormAndRope {
    const Tensor &q_out, &q, &positions;
    const Tensor *sin_table, *cos_table, *inv_freq, *q_weight, *k_weight;
    bool adjacent;
    float epsilon, weightOffset;
};

// Both validate all their tensors.
Plan<Args> plan(const Device &device, const Write &write);
Plan<Args> plan(const Device &device, const Write &write, const NormAndRope &before);

// It has tokens, and a part with heads.
struct Problem : Layout {
    using Args = cache::Args;

    Dtype dtype;
};

void decompose(BuilderFor<Problem> &plan, const Problem &problem);

} // namespace infini::cache
