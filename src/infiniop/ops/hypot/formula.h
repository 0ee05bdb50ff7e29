// No guard, no includes: see elementwise/elementwise.h.
struct Hypot {
    static constexpr bool kIsCostly = true;
    template <class V> V operator()(V a, V b) const { return hypot(a, b); }
};
