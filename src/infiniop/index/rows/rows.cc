#include "infiniop/index/rows/rows.h"

#include <algorithm>

namespace infini::rows {
namespace {

// The indices and the element size of a pair of caches are always the same.
bool haveSameLayouts(const IndexedCopy &a, const IndexedCopy &b) {
    const auto same = [](const Loop::Dim &x, const Loop::Dim &y) {
        return x.extent == y.extent && x.strides == y.strides;
    };
    return same(a.row, b.row) && std::ranges::equal(a.points.dims(), b.points.dims(), same) &&
           a.addressing.pageStride == b.addressing.pageStride && a.addressing.rowStride == b.addressing.rowStride;
}

} // namespace

PlanFor<IndexedCopy> planGatherAlong(const Device &device, const Tensor &y, const Tensor &x, const Tensor &indices,
                                     int axis) {
    Dims within = x.strides;
    within[axis] = 0;
    Loop points(y.shape, {y.strides, within, indices.strides});
    const bool hasRows = points.rank() > 0 && points.dims()[0].strides[2] == 0;
    const Loop::Dim row = points.take(hasRows ? 0 : points.rank());
    return planOn(device, IndexedCopy{sizeOf(y.dtype),
                                      row,
                                      points,
                                      {.scatters = false,
                                       .type = indexTypeOf(indices.dtype),
                                       .range = indexRange(device, "indices", 0, x.shape[axis] - 1),
                                       .pageStride = x.strides[axis]}});
}

Plan<CacheWrite> planCacheWrite(const Device &device, const std::optional<IndexedCopy> &keys,
                                const std::optional<IndexedCopy> &values) {
    if (keys && values && haveSameLayouts(*keys, *values)) {
        IndexedCopy both = *keys;
        both.hasTwin = true;
        const auto plan = planOn(device, both);
        return {plan.workspace, [plan](const CacheWrite &args, Context context) {
                    plan.run({args.kCache, args.k, args.indices, args.vCache, args.v}, context);
                }};
    }
    const auto planOf = [&](const std::optional<IndexedCopy> &copy) {
        return copy ? planOn(device, *copy) : PlanFor<IndexedCopy>{};
    };
    const auto ofKeys = planOf(keys);
    const auto ofValues = planOf(values);
    return {std::max(ofKeys.workspace, ofValues.workspace), [=](const CacheWrite &args, Context context) {
                ofKeys.run({args.kCache, args.k, args.indices}, context);
                ofValues.run({args.vCache, args.v, args.indices}, context);
            }};
}

} // namespace infini::rows
