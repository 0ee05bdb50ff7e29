#include "common/footprint.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

namespace infini {
namespace {

using Dim = Footprint::Dim;

// The sums of some steps along each of several dimensions and of a number from 0 to `slack`.
class Sums {
public:
    explicit Sums(uint64_t slack) : slack_(slack) {}

    // In the order of rising strides. A dimension that only extends what is there without a gap is merged into it.
    void add(Dim dim) {
        if (dim.stride <= slack_ + 1) {
            slack_ += dim.stride * dim.maxStep;
        } else if (const uint64_t ratio = count_ > 0 ? ratioTo(dims_[count_ - 1], dim.stride) : 0; ratio != 0) {
            dims_[count_ - 1].maxStep += ratio * dim.maxStep;
        } else {
            dims_[count_++] = dim;
        }
    }

    uint64_t slack() const { return slack_; }
    std::span<const Dim> dims() const { return {dims_.data(), count_}; }

    bool has(uint64_t sum) {
        if (count_ == 0) return sum <= slack_;
        if (count_ == 1) return isInRun(sum);
        reaches_[0] = slack_;
        divisors_[0] = dims_[0].stride;
        for (size_t d = 1; d < count_; ++d) {
            reaches_[d] = reaches_[d - 1] + dims_[d - 1].stride * dims_[d - 1].maxStep;
            divisors_[d] = std::gcd(divisors_[d - 1], dims_[d].stride);
        }
        return search(count_ - 1, sum);
    }

private:
    static constexpr size_t kMostDims = 128; // Of two tensors.

    // Or 0, unless steps of `stride` continue those of the dimension.
    static uint64_t ratioTo(const Dim &dim, uint64_t stride) {
        if (stride == dim.stride) return 1;
        return stride % dim.stride == 0 && stride / dim.stride <= dim.maxStep + 1 ? stride / dim.stride : 0;
    }

    bool isInRun(uint64_t sum) const {
        return sum - std::min(sum / dims_[0].stride, dims_[0].maxStep) * dims_[0].stride <= slack_;
    }

    // In layouts that nest, at most two steps of each dimension leave a rest within the reach of the inner ones.
    bool search(size_t d, uint64_t sum) { // NOLINT(misc-no-recursion): as deep as the ranks
        if (d == 0) return isInRun(sum);
        if (sum % divisors_[d] > slack_) return false;
        const uint64_t stride = dims_[d].stride;
        for (uint64_t rest = sum - std::min(sum / stride, dims_[d].maxStep) * stride; rest <= reaches_[d];
             rest += stride) {
            if (--budget_ < 0 || search(d - 1, rest)) return true;
            if (rest == sum) break;
        }
        return false;
    }

    uint64_t slack_;
    size_t count_ = 0;
    int budget_ = 1 << 20;
    std::array<Dim, kMostDims> dims_;
    std::array<uint64_t, kMostDims> reaches_;  // Of the slack and the dimensions before each.
    std::array<uint64_t, kMostDims> divisors_; // Of the strides up to each.
};

} // namespace

Footprint::Footprint(int elementBytes, std::span<const int64_t> shape, std::span<const int64_t> strides) {
    if (elementBytes == 0 || std::ranges::count(shape, 0) > 0) return;
    // Most tensors are dense, and need no more than this.
    size_t outer = shape.size();
    int64_t dense = 1;
    for (; outer > 0 && (shape[outer - 1] == 1 || strides[outer - 1] == dense); --outer) dense *= shape[outer - 1];
    span_ = run_ = dense * elementBytes;
    if (outer == 0) return;

    std::array<Dim, 64> sorted; // More extents above 1 would overflow the size.
    size_t count = 0;
    for (size_t d = outer; d-- > 0;) {
        if (shape[d] == 1 || strides[d] == 0) continue;
        const Dim dim{static_cast<uint64_t>(std::abs(strides[d])) * elementBytes, static_cast<uint64_t>(shape[d] - 1)};
        span_ += dim.stride * dim.maxStep;
        if (strides[d] < 0) below_ += dim.stride * dim.maxStep;
        sorted.at(count++) = dim;
    }
    std::ranges::sort(std::span(sorted).first(count), {}, &Dim::stride);
    Sums offsets(run_ - 1);
    for (size_t d = 0; d < count; ++d) offsets.add(sorted[d]);
    run_ = offsets.slack() + 1;
    dims_.assign(offsets.dims().begin(), offsets.dims().end());
}

// A footprint is its own mirror image. So a shared byte is one offset up from our lowest byte and one down from the
// other's highest, which add up to the distance between those.
bool Footprint::sharesBytes(const Footprint &other, uint64_t reach) const {
    Sums sums(run_ + other.run_ - 2);
    auto ours = dims_.begin();
    for (const Dim &theirs : other.dims_) {
        for (; ours != dims_.end() && ours->stride <= theirs.stride; ++ours) sums.add(*ours);
        sums.add(theirs);
    }
    for (; ours != dims_.end(); ++ours) sums.add(*ours);
    return sums.has(reach);
}

} // namespace infini
