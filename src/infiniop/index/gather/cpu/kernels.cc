#include "infiniop/index/gather/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/index/gather/cpu/kernels.cc"
#include <hwy/foreach_target.h>

#include "common/cpu/span-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

#include "infiniop/index/gather/formulas-device.h"

template <class Reduction, class T>
HWY_FLATTEN void reduceLine(Wide<T> *line, const void *x, int64_t count, Wide<T> weight, bool fresh) {
    using V = Vec<Wide<T>>;
    const V neutral = Reduction::template neutral<V>();
    const auto add = [&](V total, V element) HWY_ATTR { return Reduction::add(total, element, V(weight)); };
    const T *ahead = static_cast<const T *>(x) + gathering::kPrefetchBytes / sizeof(T);
    forEachBlock<V>(0, count, count, [&](const auto &position) HWY_ATTR {
        prefetchBlock<V>(ahead);
        ahead += Block<V>::kSize;
        const Block<V> totals = fresh ? Block<V>{neutral, neutral} : position.load(line);
        position.store(map(add, totals, position.load(static_cast<const T *>(x))), line);
    });
}

template <class Reduction, class T> HWY_FLATTEN Wide<T> reduceRun(Wide<T> total, const void *x, int64_t count) {
    using V = Vec<Wide<T>>;
    const V neutral = Reduction::template neutral<V>();
    const auto add = [](V sum, V element) HWY_ATTR { return Reduction::add(sum, element, V(1)); };
    Block<V> totals{neutral, neutral};
    const T *ahead = static_cast<const T *>(x) + gathering::kPrefetchBytes / sizeof(T);
    forEachBlock<V>(0, count, count, [&](const auto &position) HWY_ATTR {
        prefetchBlock<V>(ahead);
        ahead += Block<V>::kSize;
        totals = map(add, totals, position.mask(position.load(static_cast<const T *>(x)), neutral));
    });
    const V lanes = add(totals.first, totals.second);
    if constexpr (std::is_same_v<Reduction, WeightedSum>) {
        return total + firstLane(sumOfLanes(lanes));
    } else { // The hardware's maximum may drop a NaN; adding -0 changes nothing else.
        const V nans = select(lanes == lanes, V(-0.0), lanes); // NOLINT(misc-redundant-expression)
        return firstLane(add(V(total), maxOfLanes(lanes) + sumOfLanes(nans)));
    }
}

// `tapsAt(i)` gives a function from a tap to its elements, for the vector of columns that starts at i.
template <class Reduction, class Real, class TapsAt>
HWY_INLINE void reduceColumnsWith(Real *results, const gathering::Columns<Real> &columns, Real scale,
                                  const TapsAt &tapsAt) {
    using V = Vec<Real>;
    const typename V::Tag reals;
    const hn::RebindToSigned<typename V::Tag> indices;
    const int64_t count = columns.count;
    const int mostTaps = columns.mostTaps;
    for (int64_t i = 0; i < count; i += V::kLanes) {
        const auto elementsOf = tapsAt(i);
        const auto taps = hn::LoadU(indices, columns.taps + i);
        V total = Reduction::template neutral<V>();
        V weight = loadVec<V>(columns.firstWeight + i);
        for (int tap = 0; tap < mostTaps; ++tap) {
            const auto inWindow = hn::RebindMask(reals, hn::Gt(taps, hn::Set(indices, tap)));
            total = select(inWindow, Reduction::add(total, V(elementsOf(tap)), weight), total);
            weight = loadVec<V>(columns.laterWeight + i);
        }
        if constexpr (std::is_same_v<Reduction, WeightedSum>)
            total = total * (loadVec<V>(columns.scale + i) * V(scale));
        storeVec(total, results + i);
    }
}

// Windows that start close together are permuted out of one or two vectors, which is faster than gathering them.
template <class Reduction, class Real>
HWY_FLATTEN void reduceColumns(Real *results, const Real *line, const gathering::Columns<Real> &columns, Real scale) {
    constexpr int kLanes = Vec<Real>::kLanes;
    const typename Vec<Real>::Tag reals;
    const hn::RebindToSigned<decltype(reals)> indices;
    const auto permuted = [&](auto fromTwo) HWY_ATTR {
        reduceColumnsWith<Reduction>(results, columns, scale, [&](int64_t i) HWY_ATTR {
            const Real *start = line + columns.first[i];
            const auto lane = hn::Sub(hn::LoadU(indices, columns.first + i), hn::Set(indices, columns.first[i]));
            const auto order = hn::IndicesFromVec(reals, hn::And(lane, hn::Set(indices, kLanes - 1)));
            const auto inFirst = hn::RebindMask(reals, hn::Lt(lane, hn::Set(indices, kLanes)));
            return [=](int tap) HWY_ATTR {
                const auto near = hn::TableLookupLanes(hn::LoadU(reals, start + tap), order);
                if constexpr (!decltype(fromTwo)::value) return near;
                return hn::IfThenElse(inFirst, near,
                                      hn::TableLookupLanes(hn::LoadU(reals, start + tap + kLanes), order));
            };
        });
    };
    if (columns.spread < kLanes) return permuted(std::false_type());
    if (columns.spread < 2 * kLanes) return permuted(std::true_type());
    reduceColumnsWith<Reduction>(results, columns, scale, [&](int64_t i) HWY_ATTR {
        const auto first = hn::LoadU(indices, columns.first + i);
        return [=](int tap) HWY_ATTR { return hn::GatherIndex(reals, line + tap, first); };
    });
}

template <class T> HWY_FLATTEN void roundResults(void *y, const Wide<T> *results, int64_t count) {
    using V = Vec<Wide<T>>;
    for (Whole<V> position{0}; position.at < count; position.at += Block<V>::kSize)
        position.store(position.load(results), static_cast<T *>(y));
}

template <class Real>
HWY_FLATTEN void gridLine(Real *results, int64_t pixels, const gathering::Side &side, int64_t firstPixel,
                          const Real *slope, const Real *offset) {
    using V = Vec<Real>;
    const auto alternate = [](const Real *pair) HWY_ATTR { return V(hn::OddEven(V(pair[1]).raw, V(pair[0]).raw)); };
    const V slopes = alternate(slope);
    const V offsets = alternate(offset);
    const V halfStep(side.halfStep);
    const V halfSteps = V(hn::Iota(typename V::Tag(), 0)) - V(hn::OddEven(V(1).raw, V(0).raw));
    const int64_t start = 2 * firstPixel + 1 - side.pixels;
    for (int64_t i = 0; i < 2 * pixels; i += V::kLanes)
        storeVec(fma((halfSteps + V(start + i)) * halfStep, slopes, offsets), results + i);
}

template <class Real, class Visit> auto withElement(Dtype dtype, const Visit &visit) {
    if constexpr (std::is_same_v<Real, double>) {
        return visit.template operator()<double>();
    } else {
        return withFloatUpTo32(dtype, visit);
    }
}

template <class Real, class Reduction> gathering::BlendKernels<Real> kernelsOf(const gathering::KernelChoice &choice) {
    return {Vec<Real>::kLanes,
            firstLane(Reduction::template neutral<Vec<Real>>()),
            withElement<Real>(choice.xType, []<class T>() { return &reduceLine<Reduction, T>; }),
            &reduceColumns<Reduction, Real>,
            withElement<Real>(choice.xType, []<class T>() { return &reduceRun<Reduction, T>; }),
            withElement<Real>(choice.yType, []<class T>() { return &roundResults<T>; }),
            &gridLine<Real>};
}

gathering::BlendKernels<float> floatBlendKernels(const gathering::KernelChoice &choice) {
    return choice.maximum ? kernelsOf<float, WindowMaximum>(choice) : kernelsOf<float, WeightedSum>(choice);
}

gathering::BlendKernels<double> doubleBlendKernels(const gathering::KernelChoice &choice) {
    return choice.maximum ? kernelsOf<double, WindowMaximum>(choice) : kernelsOf<double, WeightedSum>(choice);
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

void gathering::findKernels(cpu::Isa isa, const KernelChoice &choice, BlendKernels<float> &kernels) {
    using namespace cpu;
    kernels = INFINI_FOR_ISA(isa, floatBlendKernels)(choice);
}

void gathering::findKernels(cpu::Isa isa, const KernelChoice &choice, BlendKernels<double> &kernels) {
    using namespace cpu;
    kernels = INFINI_FOR_ISA(isa, doubleBlendKernels)(choice);
}

} // namespace infini
#endif
