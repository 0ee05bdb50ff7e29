// Other ways to see a tensor's memory, for engines that work along one axis.
#pragma once

#include "infiniop/core/tensor.h"

#include <algorithm>
#include <optional>

namespace infini {

// The other axes keep their order. A scalar becomes one line of one element.
inline Tensor withAxisLast(Tensor tensor, int axis) {
    if (tensor.rank() == 0) return {tensor.dtype, {1}, {0}};
    for (Dims *dims : {&tensor.shape, &tensor.strides})
        std::rotate(dims->begin() + axis, dims->begin() + axis + 1, dims->end());
    return tensor;
}

inline Tensor withNewAxis(Tensor tensor, int axis) {
    tensor.shape.insert(tensor.shape.begin() + axis, 1);
    tensor.strides.insert(tensor.strides.begin() + axis, 0);
    return tensor;
}

// All but the last.
inline DimsView leadingExtents(const Tensor &tensor) { return DimsView(tensor.shape).first(tensor.shape.size() - 1); }

// With the axes before `split` as its rows and the rest as its columns, if the strides allow that.
inline std::optional<Tensor> asMatrix(const Tensor &tensor, int split) {
    Tensor matrix{tensor.dtype, {1, 1}, {0, 0}};
    for (int d = tensor.rank(); d-- > 0;) {
        int64_t &extent = matrix.shape[d < split ? 0 : 1];
        int64_t &stride = matrix.strides[d < split ? 0 : 1];
        if (extent == 1) stride = tensor.strides[d];
        if (tensor.shape[d] > 1 && tensor.strides[d] != static_cast<__int128>(stride) * extent && !tensor.empty())
            return {};
        extent *= tensor.shape[d];
    }
    return matrix;
}

} // namespace infini
