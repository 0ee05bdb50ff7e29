#pragma once

#include "infiniop/core/dtype.h"

#include <infiniop/tensor_descriptor.h>

#include <span>
#include <vector>

namespace infini {

using Dims = std::vector<int64_t>;
using DimsView = std::span<const int64_t>;

inline constexpr size_t kMaxRank = 64;

int64_t product(DimsView extents);
Dims denseStrides(DimsView shape);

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

    bool isDense() const;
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
