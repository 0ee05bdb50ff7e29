// No guard, no includes: see elementwise/map/map.h.
struct Erf {
    static constexpr bool kIsCostly = true;
    template <class V> V operator()(V x) const { return erf(x); }
};
