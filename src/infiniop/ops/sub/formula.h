// No guard, no includes: see elementwise/map/map.h.
struct Sub {
    static constexpr bool kTakesIntegers = true;
    template <class V> V operator()(V a, V b) const { return a - b; }
};
