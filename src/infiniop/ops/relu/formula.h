// No guard, no includes: see elementwise/map/map.h.
struct Relu {
    static constexpr bool kTakesIntegers = true;
    template <class V> V operator()(V x) const { return select(x < V(0), V(0), x); }
};
