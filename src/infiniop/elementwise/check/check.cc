#include "infiniop/elementwise/check/check.h"

namespace infini::indices {

PlanFor<Check> planCheck(const Device &device, const IndexRange &range, IndexType type, const Loop &loop, int operand) {
    Dims shape;
    Dims strides;
    for (const Loop::Dim &dim : loop.dims()) {
        if (dim.strides[operand] == 0) continue;
        shape.push_back(dim.extent);
        strides.push_back(dim.strides[operand]);
    }
    return planOn(device, Check{range, type, Loop(shape, {strides})});
}

PlanFor<Check> planCheck(const Device &device, const IndexRange &range, IndexType type, int64_t count) {
    if (count == 0) return {};
    return planOn(device, Check{range, type, Loop(Dims{count}, {Dims{1}})});
}

} // namespace infini::indices
