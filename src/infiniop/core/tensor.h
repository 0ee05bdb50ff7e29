#pragma once

#include "common/dtype.h"

#include <infiniop/tensor_descriptor.h>

#include <optional>
#include <span>
#include <vector>

namespace infini {

using Dims = std::vector<int64_t>;
using DimsView = std::span<const int64_t>;

inline constexpr size_t kMaxRank = 64;

int64_t product(DimsView extents);
Dims denseStrides(DimsView shape);
// As in NumPy; nothing if they do not broadcast.
std::optional<Dims> broadcastShapes(DimsView a, DimsView b);

// A dtype and a layout. Its element count and its span in bytes fit in 63 bits, and an extent of 1 has stride 0.
struct Tensor {
    Dtype dtype;
    Dims shape;
    Dims strides; // In elements.

    static Tensor dense(Dtype dtype, DimsView shape);

    int rank() const { return static_cast<int>(shape.size()); }
    int64_t elements() const { return product(shape); }
    bool empty() const { return elements() == 0; }
    int64_t denseBytes() const { return elements() * sizeOf(dtype); }

    // A view whose d-th dimension is our order[d]-th, or has extent 1 where that is kNewAxis.
    static constexpr int kNewAxis = -1;
    Tensor permuted(std::initializer_list<int> order) const;
    // A view of the start of a dimension, which may count from the end.
    Tensor narrowed(int dim, int64_t extent) const;

    bool isDense() const;
    // Whether the last dimension is dense.
    bool hasDenseRows() const { return empty() || shape.empty() || shape.back() == 1 || strides.back() == 1; }
    // Whether two indices may address one element. Layouts too tangled to decide quickly count as overlapping.
    bool overlapsItself() const;

    bool operator==(const Tensor &) const = default;
};

std::string toString(DimsView dims);

} // namespace infini

struct InfiniopTensorDescriptor : infini::Tensor {};

template <> struct fmt::formatter<infini::Dims> : infini::TextFormatter {
    static auto format(const infini::Dims &dims, format_context &context) {
        return write(infini::toString(dims), context);
    }
};
