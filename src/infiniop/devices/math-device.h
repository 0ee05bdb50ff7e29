// Functions that several formulas share, on all devices. No guard, no includes: read after the device's own functions.

template <class V> INFINI_INLINE V largestFinite() {
    return V(kLaneBits<V> == 32 ? 0x1.fffffep127 : 0x1.fffffffffffffp1023);
}

// For a factor whose partner vanishes as it falls, so that their product is 0 at -infinity too. NaN may be lost.
template <class V> INFINI_INLINE V aboveMinusInfinity(V x) { return quickMax(x, -largestFinite<V>()); }

// weight * x, where a weight of 0 cancels an infinity too. NaN stays NaN.
template <class V> INFINI_INLINE V weighted(V weight, V x) {
    return weight * select(weight == V(0), select(abs(x) > V(1), copysign(V(1), x), x), x);
}

// x / (1 + e^-z), in a form whose exponential cannot overflow.
template <class V> INFINI_INLINE V timesSigmoid(V x, V z) {
    const V decay = expNonPositive(-abs(z));
    return quotient(select(z < V(0), aboveMinusInfinity(x) * decay, x), V(1) + decay);
}

// The probability that a standard normal variable exceeds a >= 0, with small relative error far into the tail.
template <class V> INFINI_INLINE V normalTail(V a) {
    if constexpr (kResultBits < V >> 24) {
        return V(0.5) * erfc(a * V(0.70710678118654752));
    } else if constexpr (kResultBits<V> > 11) {
        // A minimax fit of the tail without its factors t and e^(-a^2 / 2), in 1 - t, which is precise near a = 0.
        const V scaled = quickMin(a, V(15)) * V(0.28);
        const V t = V(1) / (V(1) + scaled);
        const V rest = polynomial(scaled * t, 0.5, -0.9247908, 0.839088917, -0.264804482, -0.134201393, 0.0826943666,
                                  0.0457286648, -0.0322606638);
        return t * rest * expNonPositive(a * a * V(-0.5));
    } else {
        // A minimax fit of ln(tail) up to 13.7, beyond which it falls steadily and the tail is 0 in 16 bits.
        return expNonPositive(polynomial(a, -0.693147181, -0.795478404, -0.32368058, -0.0327841789, 0.00423611561,
                                         -0.000341920648, 1.52349076e-05, -2.83593948e-07));
    }
}

// Only NaN differs from itself.
template <class V> INFINI_INLINE auto isNumber(V x) {
    return x == x; // NOLINT(misc-redundant-expression)
}

// |a - b|, which is 0 for equal infinities too.
template <class V> INFINI_INLINE V gapBetween(V a, V b) { return select(a == b, V(0), abs(a - b)); }
