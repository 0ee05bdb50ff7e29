// A segment of a row of any width, which may therefore start anywhere in a pack. Memory is still read and written in
// aligned packs, with single elements at the ends; the staged copy keeps the row's misalignment.
#pragma once

#include "infiniop/reduce/norm/cuda/segment.cuh"

namespace infini::norm {

template <class Kind> class RaggedSegment : public Segment<Kind> {
    using Base = Segment<Kind>;

    using typename Base::T;
    using typename Base::V;
    static constexpr int kSize = Kind::kSize;
    static constexpr int kStep = Kind::kThreads * kSize;

public:
    using Base::Base;
    using Base::lane, Base::length, Base::visible, Base::y;

    INFINI_INLINE void stage(bool /*aligned*/) {
        const Ends x = startCopy(this->stagedX, this->x);
        const Ends addend = Kind::has(kAddend) ? startCopy(this->stagedAddend, this->addend) : Ends{};
#pragma unroll 1
        for (int i = lane; i < max(x.count, addend.count); i += Kind::kThreads) {
            const T ofX = i < x.count ? this->x[x[i]] : T{};
            if (i < addend.count) this->stagedAddend[addend[i]] = this->addend[addend[i]];
            if (i < x.count) this->stagedX[x[i]] = ofX;
        }
        awaitCopiesToShared();
        Kind::kThreads > 32 ? __syncthreads() : __syncwarp();
    }

    // An odd step spreads the sample over the banks too.
    INFINI_INLINE V sample() const {
        const int step = max(visible / Kind::kThreads - 1, 0) | 1;
        return lane < visible ? this->valueAt(lane * step) : V(0);
    }
    INFINI_INLINE int sampleCount() const { return min(visible, Kind::kThreads); }

    // Which thread sees which element depends on its index alone, never on the row's address.
    template <class Visit> INFINI_INLINE void forEachValue(Visit visit) const {
        constexpr int kBatch = 8;
        int at = lane;
#pragma unroll 1
        for (; at + (kBatch - 1) * Kind::kThreads < visible; at += kBatch * Kind::kThreads) {
#pragma unroll
            for (int i = 0; i < kBatch; ++i) visit(this->valueAt(at + i * Kind::kThreads));
        }
#pragma unroll 1
        for (; at < visible; at += Kind::kThreads) visit(this->valueAt(at));
    }

    INFINI_INLINE void apply(const Origin<V> &origin, const Factors<V> &factors) const {
        // Shifted reads must stay inside the weights.
        constexpr int kMargin = Kind::has(kWeight) || Kind::has(kBias) ? kSize : 0;
        const int head = min(toAlignment(y) + kMargin, length);
        const int packsEnd = head + wholePacks(length - kMargin - head);
        const int visibleEnd = Kind::kMasks ? head + wholePacks(visible - head) : packsEnd;
        const int zerosBegin = min(visibleEnd + kSize, packsEnd);

        // The head, the pack in which the visible elements end, and the tail.
        const int beforeTail = head + zerosBegin - visibleEnd;
#pragma unroll 1
        for (int i = lane; i < beforeTail + length - packsEnd; i += Kind::kThreads) {
            this->applyToElement(i < head ? i : (i < beforeTail ? visibleEnd + i - head : packsEnd + i - beforeTail),
                                 origin, factors);
        }

        const auto shifted = [](const auto *source) { return loadShifted(source); };
        const bool stagedIsAligned = misalignmentOf(this->stagedX + head) == 0 &&
                                     (!Kind::has(kAddend) || misalignmentOf(this->stagedAddend + head) == 0);
#pragma unroll 1
        for (int at = head + lane * kSize; at < visibleEnd; at += kStep) {
            const auto affine = this->affineAt(at, shifted);
            V values[kSize];
            this->valuesAt(
                at, [&](const T *source) { return stagedIsAligned ? loadAligned(source) : loadShifted(source); },
                values);
            const auto storeSide = [&](Pack<T> pack) { Slot<T>(0, kSize).store(pack, this->side + at, 1); };
            storeAligned(this->resultOf(values, affine, origin, factors, storeSide), y + at);
        }
        if constexpr (Kind::kMasks) {
#pragma unroll 1
            for (int at = zerosBegin + lane * kSize; at < packsEnd; at += kStep) storeAligned(Pack<T>{}, y + at);
        }
    }

private:
    // The elements before and after the aligned packs.
    struct Ends {
        int head, packed, count;
        INFINI_INLINE int operator[](int i) const { return i < head ? i : i + packed; }
    };

    static INFINI_INLINE int toAlignment(const T *pointer) { return -misalignmentOf(pointer) & (kSize - 1); }
    static INFINI_INLINE int wholePacks(int elements) { return max(elements, 0) & -kSize; }

    INFINI_INLINE Ends startCopy(T *&staged, const T *source) const {
        staged += reinterpret_cast<U64>(source) % stagingAlignmentFor(Kind::kThreads) / sizeof(T);
        const int head = toAlignment(source);
        const int packed = wholePacks(visible - head);
#pragma unroll 1
        for (int at = head + lane * kSize; at < head + packed; at += kStep) startCopyToShared(staged + at, source + at);
        return {head, packed, visible - packed};
    }
};

} // namespace infini::norm
