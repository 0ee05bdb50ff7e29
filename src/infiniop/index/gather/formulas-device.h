// How a window is reduced, for all devices. No guard, no includes: read once for each SIMD target, and by NVRTC.

struct WeightedSum {
    template <class V> INFINI_INLINE static V neutral() { return V(0); }
    template <class V> INFINI_INLINE static V add(V total, V x, V weight) { return fma(x, weight, total); }
};

// NaN wins.
struct WindowMaximum {
    template <class V> INFINI_INLINE static V neutral() { return V(-1e300 * 1e300); } // NVRTC has no name for it.
    template <class V> INFINI_INLINE static V add(V total, V x, V /*weight*/) {
        return select(x == x, select(x > total, x, total), x); // NOLINT(misc-redundant-expression)
    }
};
