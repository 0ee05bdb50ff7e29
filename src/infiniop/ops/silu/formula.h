// No guard, no includes: see elementwise/elementwise.h.
struct Silu {
    static constexpr bool kIsCostly = true;
    template <class V> V operator()(V x) const { return timesSigmoid(x, x); }
};
