// The bytes that a strided tensor occupies, for telling exactly whether two tensors overlap.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace infini {

class Footprint {
public:
    Footprint() = default; // Of no bytes.
    explicit Footprint(int64_t bytes) : span_(bytes), run_(bytes) {}
    // Strides are in elements. The span in bytes fits in 63 bits.
    Footprint(int elementBytes, std::span<const int64_t> shape, std::span<const int64_t> strides);

    bool empty() const { return span_ == 0; }
    // Makes a pointer stand for the lowest address rather than the first element, as in BLAS.
    void anchorAtLowest() { below_ = 0; }

    // Whether the ranges from the lowest to the highest address meet. Neither footprint is empty.
    bool mayOverlap(const void *data, const Footprint &other, const void *otherData) const {
        return reachOver(data, other, otherData) < span_ + other.span_ - 1;
    }
    // Whether some byte belongs to both. Layouts too tangled to decide quickly count as overlapping.
    bool overlaps(const void *data, const Footprint &other, const void *otherData) const {
        return !empty() && !other.empty() && mayOverlap(data, other, otherData) &&
               sharesBytes(other, reachOver(data, other, otherData));
    }

    struct Dim {
        uint64_t stride, maxStep;
    };

private:
    // From our lowest byte to the other's highest. It wraps around if that lies below.
    uint64_t reachOver(const void *data, const Footprint &other, const void *otherData) const {
        return reinterpret_cast<uintptr_t>(otherData) - other.below_ + other.span_ - 1 -
               (reinterpret_cast<uintptr_t>(data) - below_);
    }
    bool sharesBytes(const Footprint &other, uint64_t reach) const;

    uint64_t below_ = 0; // From the lowest address to the first element.
    uint64_t span_ = 0;
    uint64_t run_ = 0;      // Consecutive bytes, which `dims_` repeat.
    std::vector<Dim> dims_; // By rising stride, in bytes. None if there are no gaps.
};

} // namespace infini
