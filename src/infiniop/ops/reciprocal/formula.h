// No guard, no includes: see elementwise/map/map.h.
struct Reciprocal {
    template <class V> V operator()(V x) const { return V(1) / x; }
};
