// No guard, no includes: see elementwise/map/map.h.
struct Fmin {
    static constexpr bool kTakesIntegers = true;
    template <class V> V operator()(V a, V b) const { return select(isNumber(a), select(b < a, b, a), b); }
};
