// For plans over [N, C, spatial...], whose channels may lie first or last in memory.
#pragma once

#include "infiniop/core/builder.h"
#include "infiniop/core/views.h"

namespace infini {

// A temporary that has its channels last if `model` has, so that a step walks both in order.
inline Buffer temporaryBeside(const Buffer &model, Dtype dtype, const Dims &shape) {
    if (model.strides[1] != 1) return model.plan->temporary(dtype, shape);
    Buffer made = model.plan->temporaryLike(withAxisLast(Tensor::dense(dtype, shape), 1));
    for (int d = made.rank() - 1; d > 1; --d) made = made.transposed(d - 1, d);
    return made;
}

} // namespace infini
