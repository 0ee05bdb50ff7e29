#include "infiniop/index/gather/walk.h"

namespace infini::gathering {

Loop loopOf(std::span<const Loop::Dim> dims, size_t operands) {
    Dims shape;
    std::vector<Dims> strides(operands);
    for (size_t d = dims.size(); d-- > 0;) {
        shape.push_back(dims[d].extent);
        for (size_t k = 0; k < operands; ++k) strides[k].push_back(dims[d].strides[k]);
    }
    return {shape, std::vector<DimsView>(strides.begin(), strides.end())};
}

int64_t tapsOf(const Walk &walk) {
    int64_t taps = 1;
    for (const Axis &axis : walk.axes) taps *= tapsOf(axis);
    return taps;
}

Walk withFirstAxis(const Walk &walk, size_t axis) {
    std::vector<Axis> axes = walk.axes;
    std::vector<Loop::Dim> dims = walk.loop.dims();
    std::swap(axes[0], axes[axis]);
    for (Loop::Dim &dim : dims) std::swap(dim.strides[Walk::kPosition], dim.strides[Walk::kPosition + axis]);
    return {axes, loopOf(dims, Walk::kPosition + axes.size())};
}

Rows::Rows(const Walk &whole) : walk(whole) {
    const Loop::Dim row = walk.loop.rank() > 0 ? walk.loop.take(0) : Loop::Dim{1, {1}};
    width = row.extent;
    yStride = row.strides[Walk::kY];
    size_t axis = 0;
    while (axis < walk.axes.size() && row.strides[Walk::kPosition + axis] == 0) ++axis;
    if (axis < walk.axes.size()) {
        step = row.strides[Walk::kPosition + axis];
    } else {
        walk.axes.push_back({Rule::kConstant, width, row.strides[Walk::kX]});
    }
    walk = withFirstAxis(walk, axis);
}

} // namespace infini::gathering
