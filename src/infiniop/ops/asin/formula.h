// No guard, no includes: see elementwise/map/map.h.
struct Asin {
    static constexpr bool kIsCostly = true;
    template <class V> V operator()(V x) const { return asin(x); }
};
