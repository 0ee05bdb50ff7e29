#include "infiniop/core/buffer.h"

namespace infini {
namespace {

// Nothing unless the dimensions [first, last] step through memory as one would.
std::optional<int64_t> commonStride(const Tensor &tensor, int first, int last) {
    int64_t stride = 0;
    int64_t extent = 1;
    for (int d = last; d >= first && !tensor.empty(); --d) {
        if (extent == 1) stride = tensor.strides[d];
        if (tensor.shape[d] > 1 && tensor.strides[d] != static_cast<__int128>(stride) * extent) return {};
        extent *= tensor.shape[d];
    }
    return stride;
}

void replaceDims(Tensor &tensor, int first, int end, const Dims &shape, const Dims &strides) {
    for (const auto &[dims, inserted] : {std::pair(&tensor.shape, &shape), std::pair(&tensor.strides, &strides)})
        dims->insert(dims->erase(dims->begin() + first, dims->begin() + end), inserted->begin(), inserted->end());
}

} // namespace

Buffer Buffer::with(Tensor layout, int64_t offset) const {
    for (int d = 0; d < layout.rank(); ++d) layout.strides[d] *= layout.shape[d] == 1 ? 0 : 1;
    Buffer view{std::move(layout), plan, location};
    view.location.bytes += offset * sizeOf(view.dtype);
    return view;
}

Buffer Buffer::slice(int dim, int64_t first, int64_t count, int64_t step) const {
    const int d = axis(dim);
    const int64_t last = first + (count - 1) * step;
    REQUIRE(count == 0 || (std::min(first, last) >= 0 && std::max(first, last) < shape[d]), kInternal,
            "a slice from {} to {} leaves dimension {} of {}", first, last, dim, shape);
    Tensor layout = *this;
    layout.shape[d] = count;
    layout.strides[d] *= step;
    return with(std::move(layout), count > 0 ? first * strides[d] : 0);
}

Buffer Buffer::slice(int dim, const Slice &part) const {
    Buffer view = slice(dim, part.first, part.size);
    view.location.bytesPerTurn[part.depth] += part.step * strides[axis(dim)] * sizeOf(dtype);
    return view;
}

Buffer Buffer::transposed(int a, int b) const {
    Buffer view = *this;
    for (Dims *dims : {&view.shape, &view.strides}) std::swap((*dims)[axis(a)], (*dims)[axis(b)]);
    return view;
}

Buffer Buffer::squeezed(int dim) const { return unflattened(dim, {}); }

Buffer Buffer::unsqueezed(int dim) const {
    Buffer view = *this;
    const int d = dim < 0 ? dim + rank() + 1 : dim;
    replaceDims(view, d, d, {1}, {0});
    return view;
}

Buffer Buffer::expanded(DimsView extents) const {
    Buffer view = *this;
    const Dims added(extents.size() - std::min(shape.size(), extents.size()), 1);
    replaceDims(view, 0, 0, added, Dims(added.size()));
    const auto fits = [](int64_t own, int64_t wanted) { return own == 1 || own == wanted; };
    REQUIRE(std::ranges::equal(view.shape, extents, fits), kInternal, "{} does not broadcast to {}", shape,
            toString(extents));
    view.shape.assign(extents.begin(), extents.end());
    return view;
}

Buffer Buffer::unflattened(int dim, const Dims &extents) const {
    const int d = axis(dim);
    REQUIRE(product(extents) == shape[d], kInternal, "dimension {} of {} is not {}", dim, shape, extents);
    Dims steps = denseStrides(extents);
    for (int64_t &step : steps) step *= strides[d];
    Tensor layout = *this;
    replaceDims(layout, d, d + 1, extents, steps);
    return with(std::move(layout));
}

bool Buffer::canFlatten(int first, int last) const { return commonStride(*this, axis(first), axis(last)).has_value(); }

Buffer Buffer::flattened(int first, int last) const {
    const std::optional<int64_t> stride = commonStride(*this, axis(first), axis(last));
    if (!stride) fail(kInternal, "{} with strides {} cannot be flattened", shape, strides);
    const int count = axis(last) + 1 - axis(first);
    Tensor layout = *this;
    replaceDims(layout, axis(first), axis(last) + 1, {product(DimsView(shape).subspan(axis(first), count))}, {*stride});
    return with(std::move(layout));
}

Buffer Buffer::reshaped(const Dims &extents) const { return flattened().unflattened(0, extents); }

Buffer Buffer::viewedAs(Dtype other) const {
    const int64_t from = sizeOf(dtype);
    const int64_t to = sizeOf(other);
    Tensor layout{other, shape, strides};
    if (from == to) return with(std::move(layout));
    const auto isWhole = [&](int64_t count) { return count * from % to == 0; };
    REQUIRE(rank() > 0 && hasDenseRows() && isWhole(shape.back()) &&
                std::all_of(strides.begin(), strides.end() - 1, isWhole),
            kInternal, "{} {} with strides {} cannot be viewed as {}", dtype, shape, strides, other);
    for (int64_t &stride : layout.strides) stride = stride * from / to;
    layout.shape.back() = shape.back() * from / to;
    layout.strides.back() = 1;
    return with(std::move(layout));
}

Tensor tensorOf(Dtype dtype, const Loop &loop, int operand, std::initializer_list<Loop::Dim> inner) {
    std::vector<Loop::Dim> dims(loop.dims().rbegin(), loop.dims().rend());
    dims.insert(dims.end(), inner);
    Tensor tensor{dtype};
    for (const Loop::Dim &dim : dims) {
        tensor.shape.push_back(dim.extent);
        tensor.strides.push_back(dim.extent == 1 ? 0 : dim.strides[operand]);
    }
    return tensor;
}

} // namespace infini
