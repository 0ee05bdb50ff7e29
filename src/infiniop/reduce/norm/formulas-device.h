// The normalisations, for all devices. No guard, no includes: read once for each SIMD target, and as text by NVRTC.
//
// The engine cuts a row into segments and picks a pivot for each. A formula sees elements minus the pivot:
//   term(centred)               what it makes of one element;
//   add(sums, term)             adds that to a segment's kSums running sums;
//   rebase(sums, count, shift)  what the sums would be if every centred element were greater by `shift`;
//   finish(sums, count, scale)  the row's factors, from the sums of all segments about one pivot;
//   normalize(term, factors)    the result, before any weight and bias.
// A norm's squares can overflow or underflow. Then the segment is measured again, its elements times scaleFor(), with:
//   magnitude(sums)             a square that shows whether they have;
//   rescale(sums, ratio)        what the sums would be if every element were multiplied by `ratio`.

enum class Pivot {
    kZero,
    kNearMean, // Any value that is within a few deviations of the mean.
    kMax,      // The largest element, but at least the lowest finite number, so that -inf minus it is -inf.
};

template <class V> struct Factors { V scale, offset, deviation; };

// Elements are multiplied by the scale, and then the pivot is subtracted.
template <class V> struct Origin { V pivot, scale; };

// F16 is too narrow for its squares to leave F32.
template <class Formula, class V>
inline constexpr bool kRescales = Formula::kPivot != Pivot::kMax &&kResultBits<V> != 11;

template <class Formula, class V> INFINI_INLINE V centre(V x, const Origin<V> &origin) {
    if constexpr (Formula::kPivot == Pivot::kZero) return kRescales<Formula, V> ? x * origin.scale : x;
    return kRescales<Formula, V> ? fma(x, origin.scale, -origin.pivot) : x - origin.pivot;
}

// A power of two, and 1 for ordinary data. The bounds leave room to add up the segments. Beside any usual epsilon, what
// underflows is negligible.
template <class Formula, class V> INFINI_INLINE V scaleFor(const Formula &formula, V pivot, const V *sums) {
    constexpr bool kIsF32 = kLaneBits<V> == 32;
    const V square = fma(pivot, pivot, formula.magnitude(sums));
    const V up(kIsF32 ? (formula.epsilon < 0x1p-50F ? 0x1p84 : 1) : (formula.epsilon == 0 ? 0x1p600 : 1));
    const V unlessLarge = select(square < V(kIsF32 ? 0x1p-70 : 0x1p-800), up, V(1));
    return select(square < V(kIsF32 ? 0x1p100 : 0x1p900), unlessLarge, V(kIsF32 ? 0x1p-84 : 0x1p-600));
}

// What the norms about 0 share.
template <int kPower> struct SumOfPowers {
    static constexpr Pivot kPivot = Pivot::kZero;
    static constexpr int kSums = 1;
    float epsilon;

    template <class V> V term(V x) const { return x; }
    template <class V> void add(V *sums, V x) const { sums[0] = kPower == 2 ? fma(x, x, sums[0]) : sums[0] + abs(x); }
    template <class V> void rebase(V * /*sums*/, V /*count*/, V /*shift*/) const {}
    template <class V> V magnitude(const V *sums) const { return kPower == 2 ? sums[0] : sums[0] * sums[0]; }
    template <class V> void rescale(V *sums, V ratio) const {
        sums[0] = sums[0] * ratio * (kPower == 2 ? ratio : V(1));
    }
    template <class V> V normalize(V x, const Factors<V> &factors) const { return x * factors.scale; }
};

struct RmsNorm : SumOfPowers<2> {
    template <class V> Factors<V> finish(const V *sums, V count, V scale) const {
        return {V(1) / sqrt(fma(V(epsilon) * scale, scale, sums[0] / count)), V(0), V(0)};
    }
};

template <int kPower> struct LpNorm : SumOfPowers<kPower> {
    template <class V> Factors<V> finish(const V *sums, V /*count*/, V scale) const {
        const V norm = kPower == 2 ? sqrt(sums[0]) : sums[0];
        const V least = V(this->epsilon) * scale;
        return {V(1) / select(norm < least, least, norm), V(0), V(0)};
    }
};
using L1Norm = LpNorm<1>;
using L2Norm = LpNorm<2>;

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
    template <class V> V magnitude(const V *sums) const { return sums[1]; }
    template <class V> void rescale(V *sums, V ratio) const {
        sums[0] = sums[0] * ratio;
        sums[1] = sums[1] * ratio * ratio;
    }
    template <class V> Factors<V> finish(const V *sums, V count, V scale) const {
        const V offset = sums[0] / count;
        const V variance = fma(-offset, offset, sums[1] / count);
        const V unit = select(variance > V(0), scale, V(1)); // Where epsilon is all there is, it must not underflow.
        const V deviation = sqrt(fma(V(epsilon) * unit, unit, select(variance < V(0), V(0), variance)));
        return {V(1) / deviation, offset, deviation / unit};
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
    template <class V> Factors<V> finish(const V *sums, V /*count*/, V /*scale*/) const {
        return {V(1) / sums[0], V(0), V(0)};
    }
    template <class V> V normalize(V term, const Factors<V> &factors) const { return term * factors.scale; }
};

struct LogSoftmax : SumOfExponentials {
    template <class V> V term(V centred) const { return centred; }
    template <class V> void add(V *sums, V centred) const { sums[0] = sums[0] + expNonPositive(centred); }
    template <class V> Factors<V> finish(const V *sums, V /*count*/, V /*scale*/) const {
        return {V(1), log(sums[0]), V(0)};
    }
    template <class V> V normalize(V centred, const Factors<V> &factors) const { return centred - factors.offset; }
};
