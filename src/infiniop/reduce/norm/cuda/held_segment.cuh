// A whole row of whole packs, all visible, in registers. It spares the trip through shared memory, and leaves that to
// the L1 cache for the weights. Tensors off alignment go element by element.
#pragma once

#include "infiniop/reduce/norm/cuda/segment.cuh"

namespace infini::norm {

template <class Kind> class HeldSegment : public Segment<Kind> {
    using Base = Segment<Kind>;

    using typename Base::T;
    using typename Base::V;
    static constexpr int kSize = Kind::kSize;
    static constexpr bool kWritesSum =
        Kind::has(kAddend) && Kind::has(kSide); // Which need not wait for the statistics.

public:
    using Base::Base;

    INFINI_INLINE void stage(bool aligned) {
        aligned_ = aligned;
        withAccess([&](auto load, auto store) {
            forEachPack([&](int u, int at) {
                x_[u] = load(this->x + at);
                if constexpr (Kind::has(kAddend)) addends_[u] = load(this->addend + at);
            });
            forEachPack([&](int u, int at) { affines_[u] = this->affineAt(at, load); });
            if constexpr (kWritesSum) {
                forEachPack([&](int u, int at) {
                    store(Pack<T>::from([&](int i) { return valueAt(u, i); }), this->side + at);
                });
            }
        });
    }

    INFINI_INLINE V sample() const { return this->lane * kSize < this->length ? valueAt(0, 0) : V(0); }
    INFINI_INLINE int sampleCount() const { return min(this->length / kSize, Kind::kThreads); }

    template <class Visit> INFINI_INLINE void forEachValue(Visit visit) const {
        forEachPack([&](int u, int /*at*/) {
#pragma unroll
            for (int i = 0; i < kSize; ++i) visit(valueAt(u, i));
        });
    }

    INFINI_INLINE void apply(const Origin<V> &origin, const Factors<V> &factors) {
        withAccess([&](auto /*load*/, auto store) {
            forEachPack([&](int u, int at) {
                V values[kSize];
#pragma unroll
                for (int i = 0; i < kSize; ++i) values[i] = valueAt(u, i);
                store(this->resultOf(values, affines_[u], origin, factors,
                                     [&](Pack<T> pack) {
                                         if (!kWritesSum) store(pack, this->side + at);
                                     }),
                      this->y + at);
            });
        });
    }

private:
    struct LoadElements {
        template <class E> INFINI_INLINE Pack<E> operator()(const E *source) const {
            Pack<E> pack{};
#pragma unroll
            for (int i = 0; i < kPackSize<E>; ++i) pack.put(i, source[i]);
            return pack;
        }
    };

    // Calls body(load, store).
    template <class Body> INFINI_INLINE void withAccess(Body body) const {
        if (aligned_) return body(LoadAligned(), [](Pack<T> pack, T *to) { storeAligned(pack, to); });
        body(LoadElements(), [](Pack<T> pack, T *to) {
#pragma unroll
            for (int i = 0; i < kSize; ++i) to[i] = pack.get(i);
        });
    }

    template <class Visit> INFINI_INLINE void forEachPack(Visit visit) const {
#pragma unroll
        for (int u = 0; u < Kind::kHeld; ++u) {
            if (const int at = (u * Kind::kThreads + this->lane) * kSize; at < this->length) visit(u, at);
        }
    }

    INFINI_INLINE V valueAt(int u, int i) const { return Kind::has(kAddend) ? x_[u][i] + addends_[u][i] : x_[u][i]; }

    bool aligned_;
    Pack<T> x_[Kind::kHeld], addends_[Kind::kHeld];
    typename Base::Affine affines_[Kind::kHeld];
};

} // namespace infini::norm
