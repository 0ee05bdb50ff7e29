// No guard, no includes: see elementwise/map/map.h.
struct Log10 {
    static constexpr bool kIsCostly = true;
    template <class V> V operator()(V x) const { return log10(x); }
};
