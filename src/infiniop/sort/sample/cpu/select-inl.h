// Quickselect on the logits' values, by count or by mass, with vectorised partitions.
#if defined(INFINI_SAMPLE_SELECT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFINI_SAMPLE_SELECT_INL_H
#undef INFINI_SAMPLE_SELECT_INL_H
#else
#define INFINI_SAMPLE_SELECT_INL_H
#endif

#include "common/cpu/span-inl.h"
#include "infiniop/devices/cpu/masks-inl.h"
#include "infiniop/devices/cpu/math-inl.h"

#include <cmath>
#include <random>
#include <utility>

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {

template <class Real> constexpr Real kLowest = -std::numeric_limits<Real>::infinity();

// Calls visit(vector) for a whole span, with -infinity for NaN and for the lanes beyond it.
template <class T, class Visit> HWY_INLINE void forEachVector(const T *span, int64_t length, const Visit &visit) {
    using V = Vec<Wide<T>>;
    const V lowest(kLowest<Wide<T>>);
    forEachBlock<V>(0, length, length, [&](const auto &position) HWY_ATTR {
        const Block<V> block = position.mask(position.load(span), lowest);
        visit(select(block.first > lowest, block.first, lowest));
        visit(select(block.second > lowest, block.second, lowest));
    });
}

template <class T> HWY_INLINE Wide<T> maximumOf(const T *logits, int64_t length) {
    using V = Vec<Wide<T>>;
    V current(kLowest<Wide<T>>);
    V resting = current; // The two take turns, which halves the chain of dependent operations.
    forEachVector(logits, length, [&](V x) HWY_ATTR { current = std::exchange(resting, quickMax(current, x)); });
    return firstLane(maxOfLanes(quickMax(current, resting)));
}

// The index of the logit that equals `value`, above -infinity, and has `earlier` such before it.
template <class T> HWY_INLINE int64_t indexOf(const T *logits, int64_t length, Wide<T> value, int64_t earlier) {
    using V = Vec<Wide<T>>;
    constexpr int64_t kPiece = 128;
    int64_t start = 0;
    for (; start + kPiece < length; start += kPiece) {
        int64_t found = 0;
        forEachVector(logits + start, kPiece,
                      [&](V x) HWY_ATTR { found += hn::CountTrue(typename V::Tag(), x == V(value)); });
        if (found > earlier) break;
        earlier -= found;
    }
    Wide<T> piece[kPiece];
    const int64_t count = std::min(kPiece, length - start);
    convertSpan(piece, logits + start, count);
    int64_t i = 0;
    while (i < count - 1 && (piece[i] != value || earlier-- > 0)) ++i;
    return start + i;
}

// Appends to a list, and returns its new length.
template <class V, class Mask> HWY_INLINE int64_t keep(typename V::Lane *list, int64_t length, V x, Mask wanted) {
    return length + storeChosen(typename V::Tag(), x.raw, wanted, list + length);
}

// exp((x - maximum) / temperature)
template <class Real> class Weights {
public:
    using V = Vec<Real>;

    HWY_INLINE Weights(Real maximum, Real temperature) : maximum_(maximum), temperature_(temperature) {}

    // Below this, a weight is too small to change a sum, and would be slow to compute.
    HWY_INLINE auto counts(V x) const { return exponentOf(x) > V(kLeastExponent); }

    HWY_INLINE V exponentOf(V x) const { return select(x == V(maximum_), V(0), (x - V(maximum_)) / V(temperature_)); }
    HWY_INLINE V of(V x) const { return select(counts(x), expNonPositive(exponentOf(x)), V(0)); }
    HWY_INLINE double of(Real x) const { return firstLane(of(V(x))); }

    HWY_INLINE double sum(const Real *list, int64_t length) const {
        constexpr int64_t kPiece = 16 * V::kLanes; // Short sums round less.
        double total = 0;
        for (int64_t start = 0; start < length; start += kPiece) {
            V sums(0);
            forEachVector(list + start, std::min(kPiece, length - start), [&](V x) HWY_ATTR { sums = sums + of(x); });
            total += firstLane(sumOfLanes(sums));
        }
        return total;
    }

private:
    static constexpr int kLeastExponent = -80;

    Real maximum_, temperature_;
};

// The value at which a running total, taken in falling order, reaches its target.
template <class Real> struct Crossing {
    Real value;
    int64_t ties;   // How many logits have it.
    double missing; // From the target, after the greater ones.

    // How many of the ties come before the one that reaches the target, if each has that weight.
    int64_t tieOf(double weight) const {
        return static_cast<int64_t>(std::clamp(std::ceil(missing / weight), 1.0, static_cast<double>(ties))) - 1;
    }
};

// `measure` sums over a list. `upper` and `lower` are lists to work in; a list can be partitioned into itself.
template <class Real, class Measure>
HWY_INLINE Crossing<Real> findCrossing(const Real *list, int64_t length, Real *upper, Real *lower, double target,
                                       const Measure &measure) {
    using V = Vec<Real>;
    std::minstd_rand pivots; // NOLINT(cert-msc51-cpp): the same pivots give the same sums on every run
    while (true) {
        const Real pivot = list[pivots() % length];
        int64_t above = 0;
        int64_t below = 0;
        forEachVector(list, length, [&](V x) HWY_ATTR {
            above = keep(upper, above, x, x > V(pivot));
            below = keep(lower, below, x, hn::And(x<V(pivot), x> V(kLowest<Real>)));
        });
        const double greater = measure(upper, above);
        const int64_t ties = length - above - below;
        const double equal = static_cast<double>(ties) * measure(&pivot, 1);
        const bool goesUp = above > 0 && greater >= target;
        if (!goesUp && (greater + equal >= target || below == 0)) return {pivot, ties, target - greater};
        if (!goesUp) target -= greater + equal;
        list = goesUp ? upper : lower;
        length = goesUp ? above : below;
    }
}

} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
