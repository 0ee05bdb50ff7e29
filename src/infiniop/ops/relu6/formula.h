// No guard, no includes: see elementwise/map/map.h.
struct Relu6 {
    template <class V> V operator()(V x) const { return select(x < V(0), V(0), select(x > V(6), V(6), x)); }
};
