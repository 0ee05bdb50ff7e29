// No guard, no includes: see elementwise/map/map.h.
struct HardSwish {
    template <class V> V operator()(V x) const {
        const V ramp = x + V(3);
        return select(x > V(3), x, select(ramp < V(0), V(-0.0), quotient(x * ramp, V(6))));
    }
};
