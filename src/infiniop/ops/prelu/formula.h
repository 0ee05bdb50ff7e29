// No guard, no includes: see elementwise/map/map.h.
struct Prelu {
    template <class V> V operator()(V x, V weight) const {
        // As weighted(), for an x that is not positive, in fewer instructions.
        return select(x > V(0), x, weight * select(weight == V(0), select(x < V(-1), V(-1), x), x));
    }
};
