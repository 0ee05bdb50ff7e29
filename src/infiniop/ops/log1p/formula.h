// No guard, no includes: see elementwise/elementwise.h.
struct Log1p {
    static constexpr bool kIsCostly = true;
    template <class V> V operator()(V x) const { return log1p(x); }
};
