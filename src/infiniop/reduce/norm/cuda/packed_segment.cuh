// A segment of a row of whole packs, all visible. Each thread stages the packs that it alone reads later,
// so shared memory acts as more registers and needs no barrier. Tensors off alignment go element by element.
#pragma once

#include "infiniop/reduce/norm/cuda/segment.cuh"

namespace infini::norm {

template <class Kind> class PackedSegment : public Segment<Kind> {
    using Base = Segment<Kind>;

    using typename Base::T;
    using typename Base::V;
    static constexpr int kSize = Kind::kSize;
    static constexpr int kStep = Kind::kThreads * kSize;

public:
    using Base::Base;
    using Base::length, Base::stagedX;

    INFINI_INLINE void stage(bool aligned) {
        aligned_ = aligned;
        if (aligned) {
            forEachPack([&](int at) {
                startCopyToShared(stagedX + at, this->x + at);
                if constexpr (Kind::has(kAddend)) startCopyToShared(this->stagedAddend + at, this->addend + at);
            });
            if (first() < length) affine_ = this->affineAt(first(), LoadAligned());
        } else {
            forEachElement([&](int at) {
                stagedX[at] = this->x[at];
                if constexpr (Kind::has(kAddend)) this->stagedAddend[at] = this->addend[at];
            });
        }
        awaitCopiesToShared();
    }

    // One element of each thread, from all along the segment.
    INFINI_INLINE V sample() const {
        const int spread = first() + this->lane % 4 * (length / kStep / 4) * kStep;
        return spread < length ? this->valueAt(spread) : V(0);
    }
    INFINI_INLINE int sampleCount() const { return min(length / kSize, Kind::kThreads); }

    template <class Visit> INFINI_INLINE void forEachValue(Visit visit) const {
        forEachPack([&](int at) {
            V values[kSize];
            this->valuesAt(at, LoadAligned(), values);
#pragma unroll
            for (int i = 0; i < kSize; ++i) visit(values[i]);
        });
    }

    INFINI_INLINE void apply(const Origin<V> &origin, const Factors<V> &factors) {
        if (!aligned_) return forEachElement([&](int at) { this->applyToElement(at, origin, factors); });
        forEachPack([&](int at) {
            V values[kSize];
            this->valuesAt(at, LoadAligned(), values);
            const Pack<T> result = this->resultOf(values, affine_, origin, factors,
                                                  [&](Pack<T> pack) { storeAligned(pack, this->side + at); });
            // The compiler may not move these loads above the store itself.
            if (at + kStep < length) affine_ = this->affineAt(at + kStep, LoadAligned());
            storeAligned(result, this->y + at);
        });
    }

private:
    INFINI_INLINE int first() const { return this->lane * kSize; }

    template <class Visit> INFINI_INLINE void forEachPack(Visit visit) const {
#pragma unroll 1
        for (int at = first(); at < length; at += kStep) visit(at);
    }

    template <class Visit> INFINI_INLINE void forEachElement(Visit visit) const {
#pragma unroll 1
        for (int at = first(); at < length; at += (at + 1) % kSize == 0 ? kStep - kSize + 1 : 1) visit(at);
    }

    bool aligned_;
    typename Base::Affine affine_; // Of the next pack to be applied.
};

} // namespace infini::norm
