// The normalisations, for all devices. No guard, no includes: read once for each SIMD target, and as text by NVRTC.
//
// The engine cuts a row into segments and picks a pivot for each. A formula sees elements minus the pivot:
//   term(centred)               what it makes of one element;
//   add(sums, term)             adds that to a segment's kSums running sums;
//   rebase(sums, count, shift)  what the sums would be if every centred element were greater by `shift`;
//   finish(sums, count)         the row's factors, from the sums of all segments about one pivot;
//   normalize(term, factors)    the result, before any weight and bias.

enum class Pivot {
    kZero,
    kNearMean, // Any value that is within a few deviations of the mean.
    kMax,      // The largest element, but at least the lowest finite number, so that -inf minus it is -inf.
};

template <class V> struct Factors { V scale, offset, deviation; };

struct RmsNorm {
    static constexpr Pivot kPivot = Pivot::kZero;
    static constexpr int kSums = 1;
    float epsilon;

    template <class V> V term(V x) const { return x; }
    template <class V> void add(V *sums, V x) const { sums[0] = fma(x, x, sums[0]); }
    template <class V> void rebase(V * /*sums*/, V /*count*/, V /*shift*/) const {}
    template <class V> Factors<V> finish(const V *sums, V count) const {
        const V deviation = sqrt(sums[0] / count + V(epsilon));
        return {V(1) / deviation, V(0), deviation};
    }
    template <class V> V normalize(V x, const Factors<V> &factors) const { return x * factors.scale; }
};

// The mean is kept as the pivot plus a small offset. So the variance does not cancel, and the result loses nothing to
// the rounding of a large mean.
struct LayerNorm {
    static constexpr Pivot kPivot = Pivot::kNearMean;
    static constexpr int kSums = 2;
    float epsilon;

    template <class V> V term(V centred) const { return centred; }
    template <class V> void add(V *sums, V centred) const {
        sums[0] = sums[0] + centred;
        sums[1] = fma(centred, centred, sums[1]);
    }
    template <class V> void rebase(V *sums, V count, V shift) const {
        const V shifted = fma(count, shift, sums[0]);
        sums[1] = fma(shift, sums[0] + shifted, sums[1]);
        sums[0] = shifted;
    }
    template <class V> Factors<V> finish(const V *sums, V count) const {
        const V offset = sums[0] / count;
        const V variance = fma(-offset, offset, sums[1] / count);
        const V deviation = sqrt(select(variance < V(0), V(0), variance) + V(epsilon));
        return {V(1) / deviation, offset, deviation};
    }
    template <class V> V normalize(V centred, const Factors<V> &factors) const {
        if constexpr (kResultBits<V> <= 11) return fma(centred, factors.scale, -factors.offset * factors.scale);
        return (centred - factors.offset) * factors.scale;
    }
};

struct SumOfExponentials {
    static constexpr Pivot kPivot = Pivot::kMax;
    static constexpr int kSums = 1;
    float epsilon; // Unused: the engine makes every formula from one.

    template <class V> void rebase(V *sums, V /*count*/, V shift) const { sums[0] = sums[0] * expNonPositive(shift); }
};

struct Softmax : SumOfExponentials {
    static constexpr bool kKeepsTerms = true; // Where there is room, storing a term is cheaper than computing it again.

    template <class V> V term(V centred) const { return expNonPositive(centred); }
    template <class V> void add(V *sums, V term) const { sums[0] = sums[0] + term; }
    template <class V> Factors<V> finish(const V *sums, V /*count*/) const { return {V(1) / sums[0], V(0), V(0)}; }
    template <class V> V normalize(V term, const Factors<V> &factors) const { return term * factors.scale; }
};

struct LogSoftmax : SumOfExponentials {
    template <class V> V term(V centred) const { return centred; }
    template <class V> void add(V *sums, V centred) const { sums[0] = sums[0] + expNonPositive(centred); }
    template <class V> Factors<V> finish(const V *sums, V /*count*/) const { return {V(1), log(sums[0]), V(0)}; }
    template <class V> V normalize(V centred, const Factors<V> &factors) const { return centred - factors.offset; }
};
