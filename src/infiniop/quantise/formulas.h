// For all devices. No guard, no includes: read after the device's own functions.

// Truncating this rounds x, with ties away from zero.
template <class V> INFINI_INLINE V nudged(V x) { return x + copysign(V(0.49999997F), x); }

// Truncating this gives the code, which is 0 for NaN.
template <class V> INFINI_INLINE V beforeTruncation(V value, const quantise::Scaling &scaling) {
    const V scaled = fma(value, V(scaling.factor), V(scaling.zero));
    return nudged(select(isNumber(scaled), quickMin(quickMax(scaled, V(scaling.least)), V(127)), V(0)));
}
