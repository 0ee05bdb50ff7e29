// No guard, no includes: see elementwise/map/map.h.
struct Softsign {
    template <class V> V operator()(V x) const {
        const V bounded = select(abs(x) > V(0x1p60), copysign(V(0x1p60), x), x);
        return bounded / (V(1) + abs(bounded));
    }
};
