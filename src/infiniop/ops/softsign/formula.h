// No guard, no includes: see elementwise/elementwise.h.
struct Softsign {
    template <class V> V operator()(V x) const { return x / (V(1) + abs(x)); }
};
