// What is reduced, for all devices. No guard, no includes: read by the host, once for each SIMD target, and by NVRTC.
//
// A term is an elementwise formula of the inputs. A combiner gathers terms in a state of kWords values:
//   start(state, label)         the state of no terms;
//   add(state, position, term)  takes in one more;
//   addSeveral(state, terms)    takes in an array of unchanged ones with less work, if kTakesSeveral;
//   merge(state, other)         takes in those of another state, in any order;
//   settle(state)               may rearrange a state for precision; it is called as the number of terms doubles;
//   finish(state, count)        leaves the kResults results in the first words. It takes the label instead of the count
//                               if that is needed kAtFinish.
// A position counts from 1 along the reduced axis. It is an integer in the bits of a V, so it can only be selected, or
// given to the device's earlier() and samePosition().

#include "infiniop/elementwise/formulas/operators/binary_cross_entropy_with_logits-device.h"
#include "infiniop/elementwise/formulas/operators/gaussian_nll_loss-device.h"
#include "infiniop/elementwise/formulas/operators/hinge_embedding_loss-device.h"
#include "infiniop/elementwise/formulas/operators/huber_loss-device.h"

// NaN stays NaN.
template <class V> INFINI_INLINE V atLeastZero(V x) { return select(x < V(0), V(0), x); }

template <class V> INFINI_INLINE V greaterOrNan(V a, V b) { return select(isNumber(b), select(b > a, b, a), b); }

// Hands the inputs themselves to the combiner.
struct Unchanged {};

struct NumberOrZero {
    template <class V> V operator()(V x) const { return select(isNumber(x), x, V(0)); }
};

struct Product {
    template <class V> V operator()(V a, V b) const { return a * b; }
};

struct Difference {
    template <class V> V operator()(V a, V b) const { return a - b; }
};

// With or without a weight for the positive targets.
struct Logistic : LogisticTerm {
    using LogisticTerm::operator();
    template <class V> V operator()(V x, V target, V positiveWeight) const { return of(x, target, positiveWeight); }
};

struct WeightedLogistic {
    template <class V, class... Optional> V operator()(V x, V target, V weight, Optional... positiveWeight) const {
        return weighted(weight, Logistic()(x, target, positiveWeight...));
    }
};

// The element that an output's target names: its value, position and weight. The position is 0 if there is none.
template <class V> struct Label { V score, position, weight; };

// When a combiner needs its label. At the finish, the labelled element has been read before and is still in a cache.
enum class Labelled { kNever, kAtStart, kAtFinish };

// What most combiners share.
struct Plain {
    static constexpr int kWords = 1, kResults = 1;
    static constexpr Labelled kLabelled = Labelled::kNever;
    static constexpr bool kTakesSeveral = false;

    template <class V> void start(V *state, const Label<V> & /*label*/) const { state[0] = V(0); }
    template <class V> void merge(V *state, const V *other) const { state[0] = state[0] + other[0]; }
    template <class V> void settle(V * /*state*/) const {}
    template <class V> void finish(V * /*state*/, V /*count*/) const {}
};

struct Total : Plain {
    bool mean;

    template <class V> void add(V *state, V /*position*/, V x) const { state[0] = state[0] + x; }
    template <class V> void finish(V *state, V count) const {
        if (mean) state[0] = state[0] / count;
    }
};

// On bytes.
struct Conjunction : Plain {
    template <class V> void start(V *state, const Label<V> & /*label*/) const { state[0] = V(1); }
    template <class V> void add(V *state, V /*position*/, V x) const { state[0] = select(x == V(0), x, state[0]); }
    template <class V> void merge(V *state, const V *other) const { add(state, V(0), other[0]); }
};

// The x with the greatest sign * x. NaN wins.
struct Extremum : Plain {
    double sign;

    template <class V> void start(V *state, const Label<V> & /*label*/) const { state[0] = largestFinite<V>() * V(-2); }
    template <class V> void add(V *state, V /*position*/, V x) const {
        const V key = x * V(sign);
        merge(state, &key);
    }
    template <class V> void merge(V *state, const V *other) const { state[0] = greaterOrNan(state[0], other[0]); }
    template <class V> void finish(V *state, V /*count*/) const { state[0] = state[0] * V(sign); }
};

// The variance and the mean, from sums about a pivot that follows the mean, so that they do not cancel.
struct Moments : Plain {
    static constexpr int kWords = 4, kResults = 2;
    static constexpr bool kTakesSeveral = true;
    enum { kSquares, kSum, kPivot, kCount };
    bool unbiased;

    template <class V> void start(V *state, const Label<V> & /*label*/) const {
        state[kSquares] = state[kSum] = state[kPivot] = state[kCount] = V(0);
    }
    template <class V> void add(V *state, V /*position*/, V x) const {
        const V single[] = {x};
        addSeveral(state, single);
    }
    template <class V, int kSeveral> void addSeveral(V *state, const V (&x)[kSeveral]) const {
        state[kPivot] = select(state[kCount] == V(0), x[0], state[kPivot]);
        state[kCount] = state[kCount] + V(kSeveral);
        INFINI_UNROLL
        for (int i = 0; i < kSeveral; ++i) {
            const V centred = x[i] - state[kPivot];
            state[kSquares] = fma(centred, centred, state[kSquares]);
            state[kSum] = state[kSum] + centred;
        }
    }
    template <class V> void merge(V *state, const V *other) const {
        const V count = state[kCount] + other[kCount];
        const V origin = select(state[kCount] == V(0), other[kPivot], state[kPivot]);
        const V sum = fma(other[kCount], other[kPivot] - origin, state[kSum] + other[kSum]);
        const V pivot = origin + quickQuotient(sum, quickMax(count, V(1)));
        V moved[] = {other[0], other[1], other[2], other[3]};
        movePivot(moved, pivot);
        movePivot(state, pivot);
        state[kSquares] = state[kSquares] + moved[kSquares];
        state[kSum] = state[kSum] + moved[kSum];
        state[kCount] = count;
    }
    template <class V> void settle(V *state) const {
        movePivot(state, state[kPivot] + quickQuotient(state[kSum], quickMax(state[kCount], V(1))));
    }
    template <class V> void finish(V *state, V count) const {
        const V offset = quotient(state[kSum], count);
        state[0] = quotient(atLeastZero(fma(-offset, state[kSum], state[kSquares])), count - V(unbiased ? 1 : 0));
        state[1] = state[kPivot] + offset;
    }

    template <class V> static void movePivot(V *state, V pivot) {
        const V shift = state[kPivot] - pivot;
        const V sum = fma(state[kCount], shift, state[kSum]);
        state[kSquares] = fma(shift, state[kSum] + sum, state[kSquares]);
        state[kSum] = sum;
        state[kPivot] = pivot;
    }
};

// The first position of the greatest sign * |x|. Every state starts from the labelled element, which wins if it is NaN.
struct ExtremePosition : Plain {
    static constexpr int kWords = 2;
    static constexpr Labelled kLabelled = Labelled::kAtStart;
    enum { kPosition, kKey };
    double sign;

    template <class V> void start(V *state, const Label<V> &label) const {
        state[kPosition] = label.position;
        state[kKey] = abs(label.score) * V(sign);
    }
    template <class V> void add(V *state, V position, V x) const {
        const V single[] = {position, abs(x) * V(sign)};
        merge(state, single);
    }
    template <class V> void merge(V *state, const V *other) const {
        const V tied =
            select(other[kKey] == state[kKey], earlier(state[kPosition], other[kPosition]), state[kPosition]);
        state[kPosition] = select(other[kKey] > state[kKey], other[kPosition], tied);
        state[kKey] = select(other[kKey] > state[kKey], other[kKey], state[kKey]);
    }
};

// The sum of e^x, as the greatest x and the sum of e^(x - greatest). A term takes a single exponential.
struct Exponentials : Plain {
    static constexpr int kWords = 2;
    enum { kSum, kGreatest };

    template <class V> void start(V *state, const Label<V> & /*label*/) const {
        state[kSum] = V(0);
        state[kGreatest] = -largestFinite<V>(); // So that -inf minus it is -inf.
    }
    template <class V> void add(V *state, V /*position*/, V x) const {
        const V single[] = {V(1), x};
        merge(state, single);
    }
    template <class V> void merge(V *state, const V *other) const {
        const V rise = other[kGreatest] - state[kGreatest];
        const V decay = expNonPositive(-abs(rise));
        state[kSum] = select(rise > V(0), fma(state[kSum], decay, other[kSum]), fma(other[kSum], decay, state[kSum]));
        state[kGreatest] = quickMax(other[kGreatest], state[kGreatest]);
    }
};

struct SoftmaxLoss : Exponentials {
    static constexpr Labelled kLabelled = Labelled::kAtFinish;
    static constexpr bool kTakesSeveral = true;

    template <class V, int kSeveral> void addSeveral(V *state, const V (&x)[kSeveral]) const {
        V greatest = state[kGreatest];
        INFINI_UNROLL
        for (int i = 0; i < kSeveral; ++i) greatest = quickMax(x[i], greatest);
        V sum = expBesideOne(x[0] - greatest);
        INFINI_UNROLL
        for (int i = 1; i < kSeveral; ++i) sum = sum + expBesideOne(x[i] - greatest);
        state[kSum] = fma(state[kSum], expBesideOne(state[kGreatest] - greatest), sum);
        state[kGreatest] = greatest;
    }
    template <class V> void finish(V *state, const Label<V> &label) const {
        const V loss = state[kGreatest] - label.score + log(state[kSum]);
        // An infinite score gives NaN, whichever way it came in.
        state[0] = select(samePosition(label.position, V(0)), V(0), fma(state[kGreatest], V(0), loss));
    }
};

struct MarginLoss : Plain {
    static constexpr int kWords = 4;
    static constexpr Labelled kLabelled = Labelled::kAtStart;
    enum { kSum, kLead, kPosition, kWeight };
    double margin;
    bool squared;

    template <class V> void start(V *state, const Label<V> &label) const {
        state[kSum] = V(0);
        state[kLead] = V(margin) - label.score;
        state[kPosition] = label.position;
        state[kWeight] = label.weight;
    }
    template <class V> void add(V *state, V position, V x) const {
        const V excess = select(samePosition(position, state[kPosition]), V(0), atLeastZero(state[kLead] + x));
        state[kSum] = fma(excess, squared ? excess : V(1), state[kSum]);
    }
    template <class V> void finish(V *state, V count) const {
        state[0] = select(samePosition(state[kPosition], V(0)), V(0), weighted(state[kWeight], state[kSum] / count));
    }
};

// The norms. This one is p = 0.
struct Hamming : Plain {
    double threshold;

    template <class V> void add(V *state, V /*position*/, V x) const {
        state[0] = state[0] + select(abs(x) > V(threshold), V(1), V(0));
    }
};

struct Taxicab : Plain {
    template <class V> void add(V *state, V /*position*/, V x) const { state[0] = state[0] + abs(x); }
};

// For pairs of rows, which measure again with the next one those distances that are out of its range.
struct Euclidean : Plain {
    template <class V> static V least() { return V(kResultBits<V> <= 24 ? 0x1p-50 : 0x1p-450); }

    template <class V> void add(V *state, V /*position*/, V x) const { state[0] = fma(x, x, state[0]); }
    template <class V> void finish(V *state, V /*count*/) const { state[0] = sqrt(state[0]); }
};

// Sums the squares at three scales, of which at least one neither overflows nor underflows.
struct ScaledEuclidean : Plain {
    static constexpr int kWords = 3;
    enum { kPlain, kRaised, kLowered };

    template <class V> static V either(double inF32, double inF64) { return V(kResultBits<V> <= 24 ? inF32 : inF64); }
    template <class V> static V up() { return either<V>(0x1p90, 0x1p600); }
    template <class V> static V down() { return either<V>(0x1p-65, 0x1p-513); }

    template <class V> void start(V *state, const Label<V> & /*label*/) const {
        state[kPlain] = state[kRaised] = V(0);
        state[kLowered] = either<V>(0x1p-100, 0x1p-900); // Negligible, but keeps clear of slow subnormal sums.
    }
    template <class V> void add(V *state, V /*position*/, V x) const {
        state[kPlain] = fma(x, x, state[kPlain]);
        state[kRaised] = fma(x * up<V>(), x * up<V>(), state[kRaised]);
        state[kLowered] = fma(x * down<V>(), x * down<V>(), state[kLowered]);
    }
    template <class V> void merge(V *state, const V *other) const {
        state[kPlain] = state[kPlain] + other[kPlain];
        state[kRaised] = state[kRaised] + other[kRaised];
        state[kLowered] = state[kLowered] + other[kLowered];
    }
    template <class V> void finish(V *state, V /*count*/) const {
        const V plain = state[kPlain];
        const V small = select(plain < either<V>(0x1p-60, 0x1p-500), sqrt(state[kRaised]) / up<V>(), sqrt(plain));
        state[0] = select(plain > largestFinite<V>(), sqrt(state[kLowered]) / down<V>(), small);
    }
};

// p = sign * infinity.
struct Chebyshev : Plain {
    double sign;

    template <class V> void start(V *state, const Label<V> & /*label*/) const {
        state[0] = sign > 0 ? V(0) : largestFinite<V>() * V(-2);
    }
    template <class V> void add(V *state, V /*position*/, V x) const {
        const V key = abs(x) * V(sign);
        merge(state, &key);
    }
    template <class V> void merge(V *state, const V *other) const { state[0] = greaterOrNan(state[0], other[0]); }
    template <class V> void finish(V *state, V /*count*/) const { state[0] = abs(state[0]); }
};

// Any other p. The powers are summed by their logarithms, so none overflows.
struct Minkowski : Exponentials {
    double p;

    template <class V> void add(V *state, V position, V x) const {
        const V exponent = V(p) * log(abs(x));
        Exponentials::add(state, position, select(exponent > largestFinite<V>(), largestFinite<V>(), exponent));
    }
    template <class V> void finish(V *state, V /*count*/) const {
        state[0] = exp((state[kGreatest] + log(state[kSum])) / V(p));
    }
};

// Three norms side by side: from the anchor to the positive and to the negative, and between those two.
template <class Norm> struct Triplet : Plain {
    static constexpr int kNegative = Norm::kWords, kBetween = 2 * Norm::kWords, kWords = 3 * Norm::kWords;
    Norm norm;
    double margin, eps;
    bool swap;

    template <class V> void start(V *state, const Label<V> &label) const {
        norm.start(state, label);
        norm.start(state + kNegative, label);
        norm.start(state + kBetween, label);
    }
    template <class V> void add(V *state, V position, V anchor, V positive, V negative) const {
        norm.add(state, position, anchor - positive + V(eps));
        norm.add(state + kNegative, position, anchor - negative + V(eps));
        if (swap) norm.add(state + kBetween, position, positive - negative + V(eps));
    }
    template <class V> void merge(V *state, const V *other) const {
        norm.merge(state, other);
        norm.merge(state + kNegative, other + kNegative);
        norm.merge(state + kBetween, other + kBetween);
    }
    template <class V> void finish(V *state, V count) const {
        norm.finish(state, count);
        norm.finish(state + kNegative, count);
        norm.finish(state + kBetween, count);
        const V nearer = select(state[kBetween] < state[kNegative], state[kBetween], state[kNegative]);
        state[0] = atLeastZero(state[0] - (swap ? nearer : state[kNegative]) + V(margin));
    }
};
using TaxicabTriplet = Triplet<Taxicab>;
using EuclideanTriplet = Triplet<ScaledEuclidean>;
using MinkowskiTriplet = Triplet<Minkowski>;

template <class Term, class Combiner, class V, class... Inputs>
INFINI_INLINE void addElement(const Term &term, const Combiner &combiner, V *state, V position, Inputs... inputs) {
    combiner.add(state, position, term(inputs...));
}

template <class Combiner, class V, class... Inputs>
INFINI_INLINE void addElement(const Unchanged & /*term*/, const Combiner &combiner, V *state, V position,
                              Inputs... inputs) {
    combiner.add(state, position, inputs...);
}

template <class Combiner, class V>
INFINI_INLINE void finishState(const Combiner &combiner, V *state, V count, const Label<V> &label) {
    if constexpr (Combiner::kLabelled == Labelled::kAtFinish) {
        combiner.finish(state, label);
    } else {
        combiner.finish(state, count);
    }
}
