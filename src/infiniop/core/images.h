// For plans over [N, C, spatial...], whose channels may lie first or last in memory.
#pragma once

#include "infiniop/core/builder.h"
#include "infiniop/core/views.h"

namespace infini {

// With one channel or one pixel, a tensor may be dense both ways.
inline bool isDenseWithChannelsLast(const Tensor &tensor) { return withAxisLast(tensor, 1).isDense(); }
inline bool isChannelsLast(const Tensor &tensor) {
    return tensor.rank() > 2 && !tensor.isDense() && isDenseWithChannelsLast(tensor);
}

inline Buffer temporaryWithChannelsLast(Builder &plan, Dtype dtype, const Dims &shape) {
    Buffer made = plan.temporaryLike(withAxisLast(Tensor::dense(dtype, shape), 1));
    for (int d = made.rank() - 1; d > 1; --d) made = made.transposed(d - 1, d);
    return made;
}

// A temporary that has its channels last if `model` has, so that a step walks both in order.
inline Buffer temporaryBeside(const Buffer &model, Dtype dtype, const Dims &shape) {
    return model.strides[1] == 1 ? temporaryWithChannelsLast(*model.plan, dtype, shape)
                                 : model.plan->temporary(dtype, shape);
}

} // namespace infini
