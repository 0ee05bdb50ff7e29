// No guard, no includes: see elementwise/map/map.h.
struct LogAddExp {
    static constexpr bool kIsCostly = true;
    template <class V> V operator()(V a, V b) const { return quickMax(a, b) + log1p(exp(-gapBetween(a, b))); }
};
