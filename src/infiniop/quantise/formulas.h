// For all devices. No guard, no includes: read after the device's own functions.

// Truncating this gives the code: ties go away from zero, and NaN becomes 0.
template <class V> INFINI_INLINE V beforeTruncation(V value, const quantise::Scaling &scaling) {
    const V scaled = fma(value, V(scaling.factor), V(scaling.zero));
    const V clamped = select(isNumber(scaled), quickMin(quickMax(scaled, V(scaling.least)), V(127)), V(0));
    return clamped + copysign(V(0.49999997F), clamped);
}
