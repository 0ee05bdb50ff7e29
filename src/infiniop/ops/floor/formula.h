// No guard, no includes: see elementwise/map/map.h.
struct Floor {
    static constexpr bool kTakesIntegers = true;
    template <class V> V operator()(V x) const {
        if constexpr (kHasIntegerLanes<V>) {
            return x;
        } else {
            return floor(x);
        }
    }
};
