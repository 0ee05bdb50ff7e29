// No guard, no includes: see elementwise/map/map.h.
struct HingeTerm {
    double margin;

    template <class V> V operator()(V x, V target) const {
        const V shortfall = select(x > V(margin), V(0), V(margin) - x);
        return select(target == V(1), x, select(target == V(-1), shortfall, select(x < V(margin), V(margin), x)));
    }
};
