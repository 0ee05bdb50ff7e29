// No guard, no includes: see elementwise/map/map.h.
struct Erfinv {
    static constexpr bool kIsCostly = true;
    template <class V> V operator()(V x) const { return erfinv(x); }
};
