// No guard, no includes: see elementwise/map/map.h.
struct Log1p {
    static constexpr bool kIsCostly = true;
    template <class V> V operator()(V x) const { return log1p(x); }
};
