#include "infiniop/reduce/norm/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/reduce/norm/cpu/row_kernels.cc"
#include <hwy/foreach_target.h>

#include "infiniop/reduce/norm/cpu/formulas-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using namespace norm;

template <class Formula> constexpr bool kKeepsTerms = requires { Formula::kKeepsTerms; };

// Reads a segment's values. Two of the passes over it each prefetch half of the next one, so that memory stays busy
// while this one is worked on in the cache.
template <class T, bool kAdds> class Reader {
public:
    using V = VecFor<T>;

    HWY_INLINE Reader(const Segment &segment, int half)
        : x_(static_cast<const T *>(segment.data.of[kX])), addend_(static_cast<const T *>(segment.data.of[kAddend])),
          ahead_(segment.nextBytes + half * segment.visible * static_cast<int64_t>(sizeof(T)) / 2) {}

    template <class Position> HWY_INLINE Block<V> load(const Position &position) const {
        if constexpr (kAdds) return position.load(x_) + position.load(addend_);
        return position.load(x_);
    }

    HWY_INLINE void prefetch() {
        prefetchLine<kToSecondLevel>(advance(x_, ahead_));
        if constexpr (kAdds) prefetchLine<kToSecondLevel>(advance(addend_, ahead_));
        ahead_ += Block<V>::kSize * sizeof(T) / 2;
    }

private:
    const T *x_;
    const T *addend_;
    int64_t ahead_;
};

template <class Formula, class Source, class V> HWY_INLINE V findPivot(const Source &reader, int64_t count, V scale) {
    const V start = firstPivot<Formula, V>();
    if constexpr (Formula::kPivot == Pivot::kZero) return start;
    // Two blocks take turns, which gives four independent chains of arithmetic.
    Block<V> current{start, start};
    Block<V> resting = current;
    forEachBlock<V>(0, count, count, [&](const auto &position) HWY_ATTR {
        const Block<V> scaled = map([&](V x) HWY_ATTR { return x * scale; }, reader.load(position));
        const Block<V> combined = map(combinePivot<Formula, V>, current, position.mask(scaled, start));
        current = resting;
        resting = combined;
    });
    const Block<V> both = map(combinePivot<Formula, V>, current, resting);
    const V lanes = combinePivot<Formula>(both.first, both.second);
    return Formula::kPivot == Pivot::kMax ? maxOfLanes(lanes) : sumOfLanes(lanes) / V(count);
}

template <class Formula, class T, bool kAdds> HWY_INLINE Statistics measureAt(const Segment &segment, Wide<T> scale) {
    using V = VecFor<T>;
    constexpr int kSums = Formula::kSums;
    const Formula formula{segment.epsilon};
    const int64_t count = segment.visible;
    auto *const terms = static_cast<Wide<T> *>(segment.terms);
    if (segment.stream) { // The partial lines at the ends of y are not streamed, and apply() should not wait for them.
        for (const Role role : {kY, kSide}) {
            const T *const output = static_cast<const T *>(segment.data.of[role]);
            if (output == nullptr) continue;
            for (const int64_t end : {int64_t{0}, count, segment.length}) {
                if (elementsToLine(output + end) != 0) __builtin_prefetch(output + end, 1);
            }
        }
    }
    Reader<T, kAdds> reader(segment, 0);
    const Origin<V> origin{findPivot<Formula>(reader, count, V(scale)), V(scale)};
    const V addsNothing(Formula::kPivot == Pivot::kMax ? -std::numeric_limits<float>::infinity() : 0);

    // Summing in short stretches keeps the rounding error from growing with the length.
    constexpr int64_t kStretch = 64 * Block<V>::kSize;
    V totals[kSums]{};
    for (int64_t begin = 0; begin < count; begin += kStretch) {
        struct Accumulators {
            V first[kSums], second[kSums];
        } current{}, resting{};
        forEachBlock<V>(begin, std::min(begin + kStretch, count), count, [&](const auto &position) HWY_ATTR {
            reader.prefetch();
            const auto centred = map([&](V x) HWY_ATTR { return centre<Formula>(x, origin); }, reader.load(position));
            const auto term = map([&](V x) HWY_ATTR { return formula.term(x); }, position.mask(centred, addsNothing));
            if (kKeepsTerms<Formula> && terms != nullptr) position.store(term, terms);
            formula.add(current.first, term.first);
            formula.add(current.second, term.second);
            if constexpr (Formula::kPivot == Pivot::kZero) { // The other formulas have enough work between additions.
                std::swap(current.first[0].raw, resting.first[0].raw);
                std::swap(current.second[0].raw, resting.second[0].raw);
            }
        });
        for (int i = 0; i < kSums; ++i) {
            totals[i] = totals[i] + ((current.first[i] + current.second[i]) + (resting.first[i] + resting.second[i]));
        }
    }
    Statistics statistics{firstLane(origin.pivot), static_cast<double>(count), {}, scale};
    for (int i = 0; i < kSums; ++i) statistics.sums[i] = firstLane(sumOfLanes(totals[i]));
    return statistics;
}

template <class Formula, class T, bool kAdds>
HWY_NOINLINE HWY_FLATTEN Statistics measureScaled(const Segment &segment, Wide<T> scale) {
    return measureAt<Formula, T, kAdds>(segment, scale);
}

template <class Formula, class T, bool kAdds> HWY_FLATTEN Statistics measure(const Segment &segment) {
    using V = VecFor<T>;
    const Statistics statistics = measureAt<Formula, T, kAdds>(segment, 1);
    if constexpr (kRescales<Formula, V>) {
        const V sums[] = {V(statistics.sums[0]), V(statistics.sums[1])};
        const Wide<T> scale = firstLane(scaleFor(Formula{segment.epsilon}, V(statistics.pivot), sums));
        if (scale != 1) [[unlikely]]
            return measureScaled<Formula, T, kAdds>(segment, scale);
    }
    return statistics;
}

// In F64, whatever the dtype: a long row has thousands of segments.
template <class Formula, class Lane> HWY_FLATTEN Statistics merge(std::span<const Statistics> segments) {
    using V = Vec<double>;
    V pivot = firstPivot<Formula, V>();
    Statistics row{.scale = std::ranges::min(segments, {}, &Statistics::scale).scale};
    const auto pivotOf = [&](const Statistics &segment) { return segment.pivot * (row.scale / segment.scale); };
    for (const Statistics &segment : segments) {
        pivot =
            combinePivot<Formula>(pivot, V(pivotOf(segment) * (Formula::kPivot == Pivot::kMax ? 1 : segment.count)));
        row.count += segment.count;
    }
    row.pivot = static_cast<Lane>(Formula::kPivot == Pivot::kMax ? firstLane(pivot) : firstLane(pivot) / row.count);
    for (const Statistics &segment : segments) {
        V sums[] = {V(segment.sums[0]), V(segment.sums[1])};
        if constexpr (kRescales<Formula, V>) Formula{}.rescale(sums, V(row.scale / segment.scale));
        Formula{}.rebase(sums, V(segment.count), V(pivotOf(segment) - row.pivot));
        for (int i = 0; i < Formula::kSums; ++i) row.sums[i] += firstLane(sums[i]);
    }
    return row;
}

template <class Formula, class T, class W, bool kAdds>
HWY_FLATTEN void apply(const Segment &segment, const Statistics &row) {
    using V = VecFor<T>;
    constexpr bool kIsNorm = Formula::kPivot != Pivot::kMax; // Only norms have the optional tensors.
    const Formula formula{segment.epsilon};
    const Origin<V> origin{V(row.pivot), V(row.scale)};
    const V sums[] = {V(row.sums[0]), V(row.sums[1])};
    const Factors<V> factors = formula.finish(sums, V(row.count), origin.scale);

    T *const y = static_cast<T *>(segment.data.of[kY]);
    T *const side = static_cast<T *>(segment.data.of[kSide]);
    const auto *const weight = static_cast<const W *>(segment.data.of[kWeight]);
    const auto *const bias = static_cast<const W *>(segment.data.of[kBias]);
    const auto *const terms = static_cast<const Wide<T> *>(segment.terms);
    const bool streamsSide = elementsToLine(side) == elementsToLine(y);
    Reader<T, kAdds> reader(segment, 1);

    forEachOutputBlock<V>(y, segment.visible, segment.stream, [&](const auto &position, bool stream) HWY_ATTR {
        reader.prefetch();
        Block<V> value{};
        Block<V> result;
        if (kKeepsTerms<Formula> && terms != nullptr) {
            result = position.load(terms);
        } else {
            value = reader.load(position);
            result = map([&](V x) HWY_ATTR { return formula.term(centre<Formula>(x, origin)); }, value);
        }
        result = map([&](V term) HWY_ATTR { return formula.normalize(term, factors); }, result);
        if constexpr (kIsNorm) {
            if (side != nullptr) position.store(kAdds ? value : result, side, stream && streamsSide);
            if (weight != nullptr) result = map([](V x, V w) HWY_ATTR { return x * w; }, result, position.load(weight));
            if (bias != nullptr) result = result + position.load(bias);
        }
        position.store(result, y, stream);
    });

    if constexpr (kIsNorm) {
        T *const deviation = static_cast<T *>(segment.data.of[kDeviation]);
        if (deviation != nullptr) Edge<V>(0, 1, 1).store({factors.deviation, factors.deviation}, deviation);
    } else if (segment.visible < segment.length) {
        fillSpan(y + segment.visible, segment.length - segment.visible, V(0), segment.stream);
    }
}

template <class Formula, class T, class W, bool kAdds> RowKernels kernelsOf() {
    return {&measure<Formula, T, kAdds>, &merge<Formula, Wide<T>>, &apply<Formula, T, W, kAdds>, kKeepsTerms<Formula>};
}

// Only RmsNorm takes an addend, or a weight of another dtype.
template <class Formula, class T> RowKernels kernelsOf(const Rows &rows) {
    if constexpr (std::is_same_v<Formula, RmsNorm>) {
        const auto withWeight = [&]<class W>() {
            return rows.has(kAddend) ? kernelsOf<Formula, T, W, true>() : kernelsOf<Formula, T, W, false>();
        };
        if constexpr (kIsHalf<T>) {
            return withFloatUpTo32(rows.weightDtype, withWeight);
        } else {
            return withWeight.template operator()<T>();
        }
    } else {
        return kernelsOf<Formula, T, T, false>();
    }
}

RowKernels rowKernels(const Rows &rows) {
    return withFormula(rows.kind, [&]<class Formula>() {
        return withFloat(rows.dtype, [&]<class T>() { return kernelsOf<Formula, T>(rows); });
    });
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

norm::RowKernels norm::rowKernelsFor(cpu::Isa isa, const Rows &rows) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, rowKernels)(rows);
}

} // namespace infini
#endif
