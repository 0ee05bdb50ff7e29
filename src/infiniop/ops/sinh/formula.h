// No guard, no includes: see elementwise/map/map.h.
struct Sinh {
    static constexpr bool kIsCostly = true;
    template <class V> V operator()(V x) const { return sinh(x); }
};
