#include "infiniop/core/tensor.h"

#include <algorithm>
#include <array>
#include <limits>
#include <memory>

namespace infini {
namespace {

// Looks for steps along the dimensions, not all zero and each shorter than its extent, whose offsets cancel.
class OverlapSearch {
public:
    explicit OverlapSearch(const Tensor &tensor) {
        for (int d = 0; d < tensor.rank(); ++d) {
            if (tensor.shape[d] > 1) dims_[count_++] = {std::abs(tensor.strides[d]), tensor.shape[d] - 1, 0};
        }
        std::sort(dims_.begin(), dims_.begin() + count_,
                  [](const Dim &a, const Dim &b) { return a.stride < b.stride; });
        for (int d = 1; d < count_; ++d) {
            dims_[d].innerSpan = dims_[d - 1].innerSpan + dims_[d - 1].stride * dims_[d - 1].maxStep;
        }
    }

    bool overlaps() { return count_ > 0 && (dims_[0].stride == 0 || cancels(count_ - 1, 0, false)); }

private:
    struct Dim {
        int64_t stride, maxStep, innerSpan;
    };

    // In a nested layout each stride exceeds the span inside it, so only step 0 is tried and the search is linear.
    bool cancels(int d, int64_t offset, bool moved) { // NOLINT(misc-no-recursion): as deep as the rank
        if (d < 0) return moved && offset == 0;
        const auto [stride, maxStep, innerSpan] = dims_[d];
        const int64_t first = std::max(-maxStep, (-innerSpan - offset) / stride);
        const int64_t last = std::min(maxStep, (innerSpan - offset) / stride);
        for (int64_t step = first; step <= last; ++step) {
            if (--budget_ < 0 || cancels(d - 1, offset + step * stride, moved || step != 0)) return true;
        }
        return false;
    }

    std::array<Dim, kMaxRank> dims_;
    int count_ = 0;
    int budget_ = 1 << 20;
};

// Whether the element count and the distance between the extreme elements, both in bytes, fit in 63 bits.
bool fitsIn63Bits(Dtype dtype, DimsView shape, DimsView strides) {
    const int64_t elementBytes = std::max(sizeOf(dtype), 1);
    int64_t size = elementBytes;
    int64_t span = 1;
    for (size_t d = 0; d < shape.size(); ++d) {
        if (shape[d] < 0 || __builtin_mul_overflow(size, std::max<int64_t>(shape[d], 1), &size)) return false;
        if (shape[d] <= 1 || strides.empty()) continue;
        int64_t reach = 0;
        if (__builtin_mul_overflow(strides[d], (shape[d] - 1) * (strides[d] < 0 ? -1 : 1), &reach) ||
            __builtin_add_overflow(span, reach, &span)) {
            return false;
        }
    }
    return !__builtin_mul_overflow(span, elementBytes, &span);
}

} // namespace

int64_t product(DimsView extents) {
    int64_t count = 1;
    for (const int64_t extent : extents) count *= extent;
    return count;
}

Dims denseStrides(DimsView shape) {
    Dims strides(shape.size());
    int64_t stride = 1;
    for (size_t d = shape.size(); d-- > 0;) {
        strides[d] = shape[d] == 1 ? 0 : stride;
        stride *= std::max<int64_t>(shape[d], 1);
    }
    return strides;
}

std::optional<Dims> broadcastShapes(DimsView a, DimsView b) {
    if (a.size() < b.size()) std::swap(a, b);
    Dims shape(a.begin(), a.end());
    for (size_t d = 0; d < b.size(); ++d) {
        int64_t &extent = shape[a.size() - b.size() + d];
        if (b[d] != 1 && extent != 1 && b[d] != extent) return {};
        if (extent == 1) extent = b[d];
    }
    return shape;
}

Tensor Tensor::dense(Dtype dtype, DimsView shape) {
    return {dtype, Dims(shape.begin(), shape.end()), denseStrides(shape)};
}

Tensor Tensor::permuted(std::initializer_list<int> order) const {
    Tensor view{dtype};
    for (const int d : order) {
        view.shape.push_back(d == kNewAxis ? 1 : shape[d]);
        view.strides.push_back(d == kNewAxis ? 0 : strides[d]);
    }
    return view;
}

Tensor Tensor::narrowed(int dim, int64_t extent) const {
    Tensor view = *this;
    const int d = dim < 0 ? dim + rank() : dim;
    view.shape[d] = extent;
    if (extent == 1) view.strides[d] = 0;
    return view;
}

bool Tensor::isDense() const {
    int64_t stride = 1;
    for (size_t d = shape.size(); d-- > 0; stride *= shape[d]) {
        if (shape[d] > 1 && strides[d] != stride) return false;
    }
    return true;
}

bool Tensor::overlapsItself() const { return !isDense() && !empty() && OverlapSearch(*this).overlaps(); }

std::string toString(DimsView dims) {
    std::string text = "[";
    for (const int64_t dim : dims) text += fmt::format("{}{}", text.size() > 1 ? ", " : "", dim);
    return text + "]";
}

} // namespace infini

using namespace infini;

infiniStatus_t infiniopCreateTensorDescriptor(infiniopTensorDescriptor_t *desc_ptr, size_t ndim, const size_t *shape,
                                              const ptrdiff_t *strides, infiniDtype_t dtype) {
    return guard("tensor descriptor", [&] {
        REQUIRE_NOT_NULL(desc_ptr);
        REQUIRE(ndim <= kMaxRank, kBadShape, "the rank is {}; the limit is {}", ndim, kMaxRank);
        REQUIRE(shape != nullptr || ndim == 0, kNullPointer, "shape is NULL, but the rank is {}", ndim);
        REQUIRE(static_cast<unsigned>(dtype) < kDtypeCount, kBadDtype, "{} is not a dtype", static_cast<int>(dtype));

        auto tensor = std::make_unique<InfiniopTensorDescriptor>();
        tensor->dtype = dtype;
        tensor->shape.assign(shape, shape + ndim);
        REQUIRE(fitsIn63Bits(dtype, tensor->shape, {}), kBadShape, "the size of shape {} overflows 63 bits",
                tensor->shape);
        tensor->strides = strides != nullptr ? Dims(strides, strides + ndim) : denseStrides(tensor->shape);
        REQUIRE(fitsIn63Bits(dtype, tensor->shape, tensor->strides), kBadStrides,
                "the span of shape {} with strides {} overflows 63 bits", tensor->shape, tensor->strides);
        for (size_t d = 0; d < ndim; ++d) {
            if (shape[d] == 1) tensor->strides[d] = 0;
        }
        *desc_ptr = tensor.release();
    });
}

infiniStatus_t infiniopDestroyTensorDescriptor(infiniopTensorDescriptor_t desc) {
    delete desc;
    return INFINI_STATUS_SUCCESS;
}
