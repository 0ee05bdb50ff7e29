// No guard, no includes: see elementwise/map/map.h.
struct Sigmoid {
    static constexpr bool kIsCostly = true;
    template <class V> V operator()(V x) const { return timesSigmoid(V(1), x); }
};
