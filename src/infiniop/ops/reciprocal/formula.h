// No guard, no includes: see elementwise/elementwise.h.
struct Reciprocal {
    template <class V> V operator()(V x) const { return V(1) / x; }
};
