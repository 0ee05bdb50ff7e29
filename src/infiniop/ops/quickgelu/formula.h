// No guard, no includes: see elementwise/map/map.h.
struct QuickGelu {
    static constexpr bool kIsCostly = true;
    template <class V> V operator()(V x) const { return timesSigmoid(x, V(1.702) * x); }
};
