// Only the loop that reads the inputs is compiled for each term and dtype; the rest, for each combiner in F32 and F64.
#include "infiniop/reduce/axes/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/reduce/axes/cpu/kernels.cc"
#include <hwy/foreach_target.h>

#include "common/cpu/span-inl.h"
#include "infiniop/devices/cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using reduction::Part;
using reduction::States;

template <class V> using Integers = hn::RebindToSigned<typename V::Tag>;
template <class V> HWY_INLINE auto bitsOf(V x) { return hn::BitCast(Integers<V>(), x.raw); }
template <class V> HWY_INLINE V withBits(hn::Vec<Integers<V>> bits) { return hn::BitCast(typename V::Tag(), bits); }

template <class V> HWY_INLINE V earlier(V a, V b) { return withBits<V>(hn::Min(bitsOf(a), bitsOf(b))); }
template <class V> HWY_INLINE auto samePosition(V a, V b) {
    return hn::RebindMask(typename V::Tag(), hn::Eq(bitsOf(a), bitsOf(b)));
}

#include "infiniop/reduce/axes/formulas-device.h"

// One vector of states, in registers.
template <class V, int kWords> struct State {
    V words[kWords];

    static HWY_INLINE typename V::Lane *address(States states, int word, int64_t at) {
        return static_cast<typename V::Lane *>(advance(states.data, word * states.pitch)) + at;
    }
    HWY_INLINE void load(States states, int64_t at) {
        INFINI_UNROLL
        for (int w = 0; w < kWords; ++w) words[w] = loadVec<V>(address(states, w, at));
    }
    HWY_INLINE void store(States states, int64_t at) const {
        INFINI_UNROLL
        for (int w = 0; w < kWords; ++w) storeVec(words[w], address(states, w, at));
    }
    template <class Mask> HWY_INLINE void store(States states, int64_t at, Mask lanes) const {
        INFINI_UNROLL
        for (int w = 0; w < kWords; ++w)
            storeVec(select(lanes, words[w], loadVec<V>(address(states, w, at))), address(states, w, at));
    }
};

template <class V, bool kNeeded> HWY_INLINE Label<V> labelAt(const reduction::LabelArrays &labels, int64_t at) {
    const auto read = [&](const void *array) HWY_ATTR {
        const auto *lanes = static_cast<const typename V::Lane *>(array);
        if (!kNeeded || array == nullptr) return V(1);
        return labels.spread ? V(lanes[at / Block<V>::kSize]) : loadVec<V>(lanes + at);
    };
    return {read(labels.scores), read(labels.positions), read(labels.weights)};
}

template <class Combiner, class V>
HWY_FLATTEN void start(const Part &part, States states, int64_t count, const reduction::LabelArrays &labels) {
    const auto combiner = part.as<Combiner>();
    for (int64_t at = 0; at < count; at += V::kLanes) {
        State<V, Combiner::kWords> state;
        combiner.start(state.words, labelAt<V, Combiner::kLabelled == Labelled::kAtStart>(labels, at));
        state.store(states, at);
    }
}

template <class V, class T> HWY_INLINE void prefetchAfter(const T *block, const reduction::Sweep::Input &input) {
    prefetchBlock<V, kToSecondLevel>(input.isStream ? acrossNextPages(block) : block + input.ahead);
}

// Takes in kSteps blocks of one input, and returns the one after them.
template <int kSteps, class Combiner, class V, class T>
HWY_INLINE const T *addSteps(const Combiner &combiner, V *low, V *high, const T *from, reduction::Sweep::Input input) {
    V lows[kSteps], highs[kSteps];
    INFINI_UNROLL
    for (int i = 0; i < kSteps; ++i, from += input.stepStride) {
        prefetchAfter<V>(from, input);
        lows[i] = loadVec<V>(from);
        highs[i] = loadVec<V>(from + V::kLanes);
    }
    combiner.addSeveral(low, lows);
    combiner.addSeveral(high, highs);
    return from;
}

template <class Term, class Combiner, class T, size_t... kInput>
HWY_FLATTEN void add(const reduction::Formula &formula, States states, const reduction::Sweep &sweep) {
    using V = VecFor<T>;
    const auto term = formula.term.as<Term>();
    const auto combiner = formula.combiner.as<Combiner>();
    const reduction::Sweep::Input inputs[] = {sweep.inputs[kInput]...};
    const int64_t lastStep = sweep.earlierSteps + sweep.steps;

    const Integers<V> integers;
    const auto all = [&](int64_t value) HWY_ATTR { return hn::Set(integers, value); };
    const auto lanes = hn::Iota(integers, 0);
    const auto written = [&](int64_t first) HWY_ATTR {
        const auto before = hn::Lt(lanes, all(sweep.firstLane - first));
        return hn::RebindMask(
            typename V::Tag(),
            hn::AndNot(before, hn::Lt(lanes, all(std::min<int64_t>(sweep.endLane - first, V::kLanes)))));
    };
    const auto lowLanes = written(0);
    const auto highLanes = written(V::kLanes);
    const auto firstPositions = hn::Add(all(sweep.position), sweep.lanesAreTerms ? lanes : all(0));
    const auto toHigh = all(sweep.lanesAreTerms ? V::kLanes : 0);
    const auto toNextStep = all(sweep.lanesAreTerms ? Block<V>::kSize : 1);

    for (int64_t group = 0; group < sweep.groups; ++group) {
        const int64_t at = group * Block<V>::kSize;
        State<V, Combiner::kWords> low, high;
        low.load(states, at);
        high.load(states, at + V::kLanes);
        const T *from[] = {static_cast<const T *>(inputs[kInput].data) + group * inputs[kInput].groupStride...};
        auto positions = firstPositions;
        int64_t step = sweep.earlierSteps;
        const auto settleIfDue = [&](int64_t nextStep) HWY_ATTR {
            const bool passesAPowerOfTwo = (step ^ nextStep) > step;
            if (!passesAPowerOfTwo || nextStep < 16) return;
            combiner.settle(low.words);
            combiner.settle(high.words);
        };
        if constexpr (Combiner::kTakesSeveral) {
            constexpr int kMost = kHas32Registers ? 8 : 4;
            for (; step + kMost <= lastStep; step += kMost) {
                from[0] = addSteps<kMost>(combiner, low.words, high.words, from[0], inputs[0]);
                settleIfDue(step + kMost);
            }
        }
        for (; step < lastStep; ++step) {
            (prefetchAfter<V>(from[kInput], inputs[kInput]), ...);
            addElement(term, combiner, low.words, withBits<V>(positions), loadVec<V>(from[kInput])...);
            addElement(term, combiner, high.words, withBits<V>(hn::Add(positions, toHigh)),
                       loadVec<V>(from[kInput] + V::kLanes)...);
            ((from[kInput] += inputs[kInput].stepStride), ...);
            positions = hn::Add(positions, toNextStep);
            settleIfDue(step + 1);
        }
        if (sweep.endLane - sweep.firstLane == Block<V>::kSize) {
            low.store(states, at);
            high.store(states, at + V::kLanes);
        } else {
            low.store(states, at, lowLanes);
            high.store(states, at + V::kLanes, highLanes);
        }
    }
}

template <class Combiner, class V>
HWY_FLATTEN void merge(const Part &part, States states, States others, int64_t count) {
    const auto combiner = part.as<Combiner>();
    for (int64_t at = 0; at < count; at += V::kLanes) {
        State<V, Combiner::kWords> state, other;
        state.load(states, at);
        other.load(others, at);
        combiner.merge(state.words, other.words);
        state.store(states, at);
    }
}

template <class Combiner, class V> HWY_FLATTEN void halve(const Part &part, States states, int64_t count) {
    const auto combiner = part.as<Combiner>();
    for (int64_t at = 0; at < count; at += V::kLanes) {
        State<V, Combiner::kWords> low, high, even, odd;
        low.load(states, 2 * at);
        high.load(states, 2 * at + V::kLanes);
        INFINI_UNROLL
        for (int w = 0; w < Combiner::kWords; ++w) {
            even.words[w] = hn::ConcatEven(typename V::Tag(), high.words[w].raw, low.words[w].raw);
            odd.words[w] = hn::ConcatOdd(typename V::Tag(), high.words[w].raw, low.words[w].raw);
        }
        combiner.merge(even.words, odd.words);
        even.store(states, at);
    }
}

template <class Combiner, class V>
HWY_FLATTEN void finish(const Part &part, States states, int64_t count, int64_t terms,
                        const reduction::LabelArrays &labels) {
    const auto combiner = part.as<Combiner>();
    for (int64_t at = 0; at < count; at += V::kLanes) {
        State<V, Combiner::kWords> state;
        state.load(states, at);
        finishState(combiner, state.words, V(terms),
                    labelAt<V, Combiner::kLabelled == Labelled::kAtFinish>(labels, at));
        state.store(states, at);
    }
}

// Measures a vector of distances again, without overflow or underflow.
template <class T> HWY_NOINLINE void remeasurePairs(T *distances, const T *left, const T *right, int64_t width) {
    using V = Vec<T>;
    const ScaledEuclidean norm;
    V state[ScaledEuclidean::kWords];
    norm.start(state, Label<V>{});
    for (int64_t at = 0; at < width * Block<V>::kSize; at += Block<V>::kSize)
        norm.add(state, V(0), V(left[at]) - loadVec<V>(right + at));
    norm.finish(state, V(width));
    storeVec(state[0], distances);
}

template <class Norm, class T>
HWY_FLATTEN void measurePairs(const Part &part, void *distances, int64_t pitch, const void *leftPanel,
                              const void *rightPanel, int64_t width) {
    using V = Vec<T>;
    constexpr int kBlock = Block<V>::kSize;
    constexpr int kRows = Norm::kWords > 1 ? 1 : std::min(kHas32Registers ? 8 : 4, kBlock); // At once, in registers.
    const auto norm = part.as<Norm>();
    for (int row = 0; row < kBlock; row += kRows) {
        V states[2 * kRows][Norm::kWords];
        INFINI_UNROLL
        for (V *state : states) norm.start(state, Label<V>{});
        const T *left = static_cast<const T *>(leftPanel) + row;
        const T *right = static_cast<const T *>(rightPanel);
        for (int64_t k = 0; k < width; ++k, left += kBlock, right += kBlock) {
            INFINI_UNROLL
            for (int i = 0; i < 2 * kRows; ++i)
                addElement(Difference(), norm, states[i], V(0), V(left[i / 2]), loadVec<V>(right + i % 2 * V::kLanes));
        }
        const auto distancesOf = [&](int i) {
            return static_cast<T *>(distances) + (row + i / 2) * pitch + i % 2 * V::kLanes;
        };
        V least(1), total(0);
        INFINI_UNROLL
        for (int i = 0; i < 2 * kRows; ++i) {
            norm.finish(states[i], V(width));
            storeVec(states[i][0], distancesOf(i));
            least = quickMin(least, states[i][0]);
            total = total + states[i][0];
        }
        if constexpr (std::is_same_v<Norm, Euclidean>) {
            const auto isInRange = [](V low, V high) HWY_ATTR {
                return hn::AllTrue(typename V::Tag(), hn::And(Euclidean::least<V>() < low, high < largestFinite<V>()));
            };
            if (isInRange(least, total)) continue;
            for (int i = 0; i < 2 * kRows; ++i) {
                if (isInRange(loadVec<V>(distancesOf(i)), loadVec<V>(distancesOf(i)))) continue;
                remeasurePairs(distancesOf(i), static_cast<const T *>(leftPanel) + row + i / 2,
                               static_cast<const T *>(rightPanel) + i % 2 * V::kLanes, width);
            }
        }
    }
}

template <class Term, class Combiner, size_t... kInput>
reduction::CpuKernels kernelsOf(Dtype dtype, std::index_sequence<kInput...> /*inputs*/) {
    const auto kernels = []<class T>() -> reduction::CpuKernels {
        using V = Vec<Wide<T>>;
        return {Block<V>::kSize,     &start<Combiner, V>, &add<Term, Combiner, T, kInput...>,
                &merge<Combiner, V>, &halve<Combiner, V>, &finish<Combiner, V>};
    };
    if constexpr (std::is_same_v<Combiner, Conjunction>) {
        return kernels.template operator()<uint8_t>();
    } else {
        return withFloat(dtype, kernels);
    }
}

reduction::CpuKernels reductionKernels(const reduction::Formula &formula, int inputs, Dtype dtype) {
#define INFINI_MATCH(Term, Combiner, kInputs)                                                                          \
    if (inputs == kInputs && formula.term.name == #Term && formula.combiner.name == #Combiner)                         \
        return kernelsOf<Term, Combiner>(dtype, std::make_index_sequence<kInputs>());
    INFINI_REDUCTIONS(INFINI_MATCH)
#undef INFINI_MATCH
    fail(kInternal, "no reduction of {} inputs has the term {}", inputs, formula.term.name);
}

reduction::PairKernel pairKernel(const reduction::Formula &distance, Dtype dtype) {
#define INFINI_MATCH(Term, Norm, kInputs)                                                                              \
    if (distance.combiner.name == #Norm && dtype == kF64)                                                              \
        return {Block<Vec<double>>::kSize, &measurePairs<Norm, double>};                                               \
    if (distance.combiner.name == #Norm) return {Block<Vec<float>>::kSize, &measurePairs<Norm, float>};
    INFINI_DISTANCES(INFINI_MATCH)
#undef INFINI_MATCH
    fail(kInternal, "{} is not a distance", distance.combiner.name);
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

reduction::CpuKernels reduction::kernelsFor(cpu::Isa isa, const Formula &formula, int inputs, Dtype dtype) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, reductionKernels)(formula, inputs, dtype);
}

reduction::PairKernel reduction::pairKernelFor(cpu::Isa isa, const Formula &distance, Dtype dtype) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, pairKernel)(distance, dtype);
}

} // namespace infini
#endif
