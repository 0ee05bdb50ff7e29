// No guard, no includes: see elementwise/map/map.h.
struct Prelu {
    template <class V> V operator()(V x, V weight) const { return select(x > V(0), x, weighted(weight, x)); }
};
