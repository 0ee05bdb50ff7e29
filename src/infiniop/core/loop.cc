#include "infiniop/core/loop.h"

#include <algorithm>

namespace infini {

Loop::Loop(DimsView shape, std::span<const DimsView> strides)
    : operands_(static_cast<int>(strides.size())), count_(product(shape)) {
    static constexpr Dim kPoint; // Copying it is faster than clearing a new one.
    dims_.reserve(shape.size());
    for (size_t d = shape.size(); d-- > 0;) {
        if (shape[d] == 1) continue;
        const auto strideOf = [&](int k) { return k >= operands_ || strides[k].empty() ? 0 : strides[k][d]; };
        const auto isOutside = [&](const Dim &other) { return std::abs(other.strides[0]) > std::abs(strideOf(0)); };
        Dim &dim = *dims_.insert(std::ranges::find_if(dims_, isOutside), kPoint);
        dim.extent = shape[d];
        for (int k = 0; k < operands_; ++k) dim.strides.at(k) = strideOf(k);
    }

    const auto continues = [&](const Dim &inner, const Dim &outer) {
        for (int k = 0; k < operands_; ++k) {
            if (static_cast<__int128>(inner.strides[k]) * inner.extent != outer.strides[k]) return false;
        }
        return true;
    };
    for (size_t d = dims_.size(); d-- > 1;) {
        if (!continues(dims_[d - 1], dims_[d])) continue;
        dims_[d - 1].extent *= dims_[d].extent;
        dims_.erase(dims_.begin() + static_cast<ptrdiff_t>(d));
    }
}

Loop::Dim Loop::take(int dim) {
    Dim taken;
    if (dim >= rank()) {
        std::fill_n(taken.strides.begin(), operands_, 1);
        return taken;
    }
    taken = dims_[dim];
    dims_.erase(dims_.begin() + dim);
    count_ /= taken.extent;
    return taken;
}

Offsets Loop::offsetsAt(int64_t index) const {
    Offsets offsets{};
    for (const Dim &dim : dims_) {
        if (index == 0) break;
        const int64_t position = index % dim.extent;
        index /= dim.extent;
        for (int k = 0; k < operands_; ++k) offsets[k] += position * dim.strides[k];
    }
    return offsets;
}

} // namespace infini
