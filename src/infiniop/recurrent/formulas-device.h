// For all devices. No guard, no includes: read after the device's own functions.

// `rate` is exp(A_log).
template <class V> INFINI_INLINE V kimiDecay(V logit, V bias, float rate, float lowerBound) {
    return exp(timesSigmoid(V(lowerBound), V(rate) * (logit + bias)));
}

template <class V> INFINI_INLINE V rwkvDecay(V raw) { return exp(-exp(raw)); }

template <class V> INFINI_INLINE V inverseNorm(V squares) { return V(1) / sqrt(squares + V(1e-6)); }

template <class V> INFINI_INLINE V stepSize(V raw) { return select(raw > V(20), raw, log1p(exp(raw))); }
