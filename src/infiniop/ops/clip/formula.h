// No guard, no includes: see elementwise/map/map.h.
struct Clip {
    static constexpr bool kTakesIntegers = true;
    template <class V> V operator()(V x, V low, V high) const {
        const V capped = select(isNumber(high), select(x > high, high, x), high);
        return select(isNumber(low), select(capped < low, low, capped), low);
    }
};
