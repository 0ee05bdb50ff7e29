#include "infiniop/devices/jit/other_sizes.h"

#include "infiniop/core/signature.h"
#include "infiniop/core/tensor.h"

#include <algorithm>
#include <bit>

namespace infini::jit {
namespace {

struct Axis {
    size_t tensor, dim;
};

int64_t spanOf(const Tensor &tensor, size_t firstDim) {
    int64_t span = 1;
    for (size_t d = firstDim; d < tensor.shape.size(); ++d)
        span = std::max(span, tensor.shape[d] * std::abs(tensor.strides[d]));
    return span;
}

// The dimensions that lie outside it in memory move apart, or closer.
void resize(Tensor &tensor, size_t dim, int64_t extent) {
    const int64_t old = tensor.shape[dim];
    const int64_t stride = old > 1 ? tensor.strides[dim] : spanOf(tensor, dim + 1);
    for (int64_t &other : tensor.strides) {
        if (stride > 0 && other >= stride * old) other = ceilDiv(other, stride * old) * stride * extent;
    }
    tensor.shape[dim] = extent;
    tensor.strides[dim] = extent > 1 ? stride : 0;
}

bool planResized(const Creation &creation, const Device &device, std::span<const Axis> axes, int64_t extent) {
    std::array<Tensor, Signature::kMaxTensors> resized;
    std::vector<const Tensor *> tensors(creation.tensors.begin(), creation.tensors.end());
    for (const Axis &axis : axes) {
        resize(resized[axis.tensor] = *tensors[axis.tensor], axis.dim, extent);
        tensors[axis.tensor] = &resized[axis.tensor];
    }
    try {
        creation.plan(device, tensors);
        return true;
    } catch (const Error &) {
        return false;
    }
}

// In each further tensor, an axis of the same extent: in the same place if it can be.
std::vector<Axis> candidatesFor(Creation::Tensors tensors, size_t dim) {
    const int64_t extent = tensors[0]->shape[dim];
    std::vector<Axis> candidates;
    for (size_t i = 1; i < tensors.size(); ++i) {
        if (tensors[i] == nullptr) continue;
        const Dims &shape = tensors[i]->shape;
        const size_t first = std::ranges::find(shape, extent) - shape.begin();
        if (first < shape.size()) candidates.push_back({i, dim < shape.size() && shape[dim] == extent ? dim : first});
    }
    return candidates;
}

// Activations come before weights, so the subsets of the earlier tensors are tried first. Empty if none is valid.
std::vector<Axis> axesLike(const Creation &creation, const Device &device, size_t dim) {
    constexpr unsigned kMostSubsets = 64;
    const std::vector<Axis> candidates = candidatesFor(creation.tensors, dim);
    const unsigned all = (1U << candidates.size()) - 1;
    for (unsigned tried = 0; tried <= std::min(all, kMostSubsets); ++tried) {
        const unsigned subset = tried == kMostSubsets ? all : tried;
        std::vector<Axis> axes{{0, dim}};
        for (size_t i = 0; i < candidates.size(); ++i) {
            if ((subset >> i & 1) != 0) axes.push_back(candidates[i]);
        }
        if (planResized(creation, device, axes, 2 * creation.tensors[0]->shape[dim])) return axes;
    }
    return {};
}

} // namespace

void planOtherSizes(const Creation &creation, const Device &device, const std::function<bool()> &goesOn) {
    const auto canGrow = [](const Tensor *tensor) {
        constexpr int64_t kLargest = int64_t{1} << 40; // So that no product overflows.
        const auto isSmall = [](int64_t stride) { return -kLargest < stride && stride < kLargest; };
        return tensor == nullptr || (!tensor->empty() && tensor->elements() < kLargest &&
                                     std::ranges::all_of(tensor->strides, isSmall) && spanOf(*tensor, 0) < kLargest);
    };
    if (creation.tensors.empty() || creation.tensors[0] == nullptr || !std::ranges::all_of(creation.tensors, canGrow))
        return;
    const size_t rank = creation.tensors[0]->shape.size();
    for (size_t dim = 0; dim < (rank > 1 ? rank - 1 : rank) && goesOn(); ++dim) {
        const std::vector<Axis> axes = axesLike(creation, device, dim);
        for (const int64_t extent : kRowCounts) {
            if (!axes.empty() && goesOn()) planResized(creation, device, axes, extent);
        }
    }
}

size_t familyOf(const Signature &signature, Creation::Tensors tensors) {
    constexpr size_t kPrime = 0x100000001B3;
    size_t hash = std::hash<const void *>()(&signature);
    const auto add = [&](size_t value) { hash = (hash ^ value) * kPrime; };
    for (const Tensor *tensor : tensors) {
        add(tensor != nullptr ? tensor->dtype + (tensor->rank() << 8) : 0);
        // A width can grow with each step too, as that of attention's scores does.
        if (tensor != nullptr && tensor->rank() > 1)
            add(2 * std::bit_width(static_cast<uint64_t>(tensor->shape.back())) +
                (tensor->strides.back() == 1 ? 1 : 0));
    }
    return hash;
}

} // namespace infini::jit
