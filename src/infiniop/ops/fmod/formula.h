// No guard, no includes: see elementwise/map/map.h.
struct Fmod {
    static constexpr bool kIsCostly = true;
    template <class V> V operator()(V a, V b) const { return fmod(a, b); }
};
