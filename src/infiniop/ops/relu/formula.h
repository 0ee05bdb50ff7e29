// No guard, no includes: see elementwise/elementwise.h.
struct Relu {
    template <class V> V operator()(V x) const { return select(x < V(0), V(0), x); }
};
